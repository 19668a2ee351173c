# kernel/events/core.c
# Undoes "perf: Break deadlock involving exec_update_mutex": the lock is taken before the event is made.
/err = down_read_interruptible(&task->signal->exec_update_lock)/,+2d
/^\tevent = perf_event_alloc(&attr, cpu, task, group_leader/i\
	if (task && (err = down_read_interruptible(&task->signal->exec_update_lock)))\
		goto err_unlocked;
/^err_cred:/,+2{/^err_cred:/!d;}
/^SYSCALL_DEFINE5(perf_event_open/,/^}/{/^\tif (task && group_leader &&/,+3s/err_task/err_unlocked/;s/^err_task:/&\n\tif (task)\n\t\tup_read(\&task->signal->exec_update_lock);\nerr_unlocked:/;}
