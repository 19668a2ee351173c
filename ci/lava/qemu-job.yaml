# A LAVA job for an emulated x86-64 device. Fill it in with envsubst; see docs/lava.md.
job_name: pmucheck in QEMU
device_type: qemu
visibility: public
priority: medium
timeouts:
  job:
    minutes: 20
  action:
    minutes: 5

context:
  arch: amd64
  no_kvm: true
  netdevice: user,restrict=on
  memory: 1024
  # A lab's kernel needs an Intel CPU, and one socket for each.
  extra_options: ["-cpu", "Skylake-Client,check=off", "-smp", "2,sockets=2", "-no-reboot"]

actions:
  - deploy:
      to: tmpfs
      images:
        kernel:
          url: "${KERNEL_URL}"
          # On a busy worker the guest fails to measure its TSC, and falls back to a clock too coarse
          # for the rules. A rough rate does no harm.
          image_arg: >-
            -kernel {kernel} -append
            "console=ttyS0 panic=-1 no_timer_check tsc=reliable tsc_early_khz=2500000
            rcupdate.rcu_expedited=1"
        ramdisk:
          url: "${RAMDISK_URL}"
          image_arg: -initrd {ramdisk}
          compression: gz
          format: cpio.newc
          overlays:
            lava: true
            pmucheck:
              url: "${BUNDLE_URL}"
              compression: gz
              format: tar
              path: /opt

  - boot:
      method: qemu
      media: tmpfs
      prompts: ["${PROMPT}"]

  - test:
      timeout:
        minutes: 10
      definitions:
        - name: pmucheck
          from: git
          repository: "${REPOSITORY_URL}"
          history: false
          path: ci/lava/pmucheck.yaml
          parameters:
            OPTIONS: "${OPTIONS}"
