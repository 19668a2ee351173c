#include "agent/models.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace pmucheck::agent {

Models::Models() : device_(open(PMUCHECK_MODEL_DEVICE, O_RDWR)) {
  if (device_)
    log_ = Mapping(PMUCHECK_LOG_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, device_.get());
  // Or each fork would copy its page tables.
  if (log_) madvise(log_.bytes().data(), log_.bytes().size(), MADV_DONTFORK);
}

int Models::request(const pmucheck_run& run) const {
  // A model finds its caller at the top of the stack, where ioctl() has a frame and this has none.
  return static_cast<int>(syscall(SYS_ioctl, device_.get(), PMUCHECK_IOC_RUN, &run));
}

std::optional<uint64_t> Models::ask(unsigned long question) const {
  uint64_t pages = 0;
  if (!device_ || ioctl(device_.get(), question, &pages) != 0) return std::nullopt;
  return pages;
}

std::optional<std::vector<uint32_t>> Models::ask_for_arcs(unsigned long question) const {
  std::array<uint32_t, PMUCHECK_MOST_ARCS> arcs;
  const int count = device_ ? ioctl(device_.get(), question, arcs.data()) : -1;
  if (count < 0) return std::nullopt;
  return std::vector(arcs.begin(), arcs.begin() + count);
}

void Models::announce_rest() const {
  if (device_) ioctl(device_.get(), PMUCHECK_IOC_AT_REST);
}

std::vector<uint64_t> Models::peek() const {
  if (probes_.statics.empty()) return {};
  std::vector<uint64_t> words = probes_.statics;
  words.push_back(0);
  words.resize(control(PMUCHECK_IOC_PEEK, words.data()) == 0 ? probes_.statics.size() : 0);
  return words;
}

void Models::set_probes(const protocol::Probes& probes, uint32_t chance, bool is_empty) {
  if (!device_) return;
  if (chance != 0) ioctl(device_.get(), PMUCHECK_IOC_CHANCE, uint64_t{chance});
  if (std::exchange(probes_.wants_registers, probes.wants_registers) != probes.wants_registers)
    ioctl(device_.get(), PMUCHECK_IOC_REGISTERS, probes.wants_registers ? 1UL : 0UL);
  register_writes_.clear();
  probes_.statics = probes.statics;
  statics_before_ = peek();
  if (probes.watched != probes_.watched) {
    static_assert(sizeof(protocol::Probes::Range) == sizeof(pmucheck_counters));
    std::vector<protocol::Probes::Range> ranges = probes_.watched = probes.watched;
    ranges.emplace_back();
    is_watching_ =
        ioctl(device_.get(), PMUCHECK_IOC_WATCH, ranges.data()) == 0 && !probes.watched.empty();
  }
  // What has moved so far is not this program's. An empty one asks for just that.
  if (is_watching_ && !is_empty) ask_for_arcs(PMUCHECK_IOC_WATCHED);
}

void Models::read_probes(Extras& extras) {
  if (is_watching_) extras.watched = ask_for_arcs(PMUCHECK_IOC_WATCHED);
  extras.register_writes = std::exchange(register_writes_, {});
  const std::vector<uint64_t> now = peek();
  for (size_t index = 0; index < std::min(now.size(), statics_before_.size()); ++index)
    extras.static_rises.push_back(now[index] - statics_before_[index]);
}

std::vector<ModelFact> Models::new_facts(uint32_t step) {
  constexpr size_t kMostRegisterWrites = 4096;
  std::vector<ModelFact> facts;
  while (next_ + sizeof(pmucheck_fact) <= log_.bytes().size()) {
    const auto* fact = reinterpret_cast<const pmucheck_fact*>(&log_.bytes()[next_]);
    const uint32_t type = __atomic_load_n(&fact->type, __ATOMIC_ACQUIRE);
    if (type == 0) break;
    const ByteView payload =
        ByteReader(log_.bytes().subspan(next_ + sizeof *fact)).take(fact->size);
    next_ += sizeof *fact + (payload.size() + 7) / 8 * 8;
    if (type == PMUCHECK_FACT_REGISTER) {
      if (register_writes_.size() < kMostRegisterWrites)
        register_writes_.push_back({step, fact->model, fact->count, fact->entry});
      continue;
    }
    facts.push_back({type,
                     fact->model,
                     fact->cpu,
                     fact->tid,
                     fact->entry,
                     fact->count,
                     {payload.begin(), payload.end()}});
  }
  return facts;
}

bool Models::restart_log() {
  if (!log_) return false;
  const pmucheck_log header = *log_.as<pmucheck_log>();
  std::memset(log_.bytes().data(), 0, std::min(sizeof header + header.used, log_.bytes().size()));
  next_ = sizeof header;
  return header.overflowed != 0;
}

}  // namespace pmucheck::agent
