#pragma once

#include "base/mapping.h"
#include "program/program.h"

// The steps that act on memory rather than on an event. Each returns as a system call does.
namespace pmucheck::agent {

// Maps, faults in and unmaps anonymous pages.
int touch_fresh_pages(const Step& step, uint64_t& address);
// Has the kernel store a word there, so that a refusal is EFAULT and not a signal.
int poke_last_page(const Mapping& mapping);
// If the kernel lets a mapping be split or grown, all of it is unmapped.
int reshape(Mapping& mapping, const Step& step);

}  // namespace pmucheck::agent
