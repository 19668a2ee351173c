#include <algorithm>

#include "abi/model_abi.h"
#include "abi/records.h"
#include "base/text.h"
#include "program/text.h"
#include "report/render.h"

namespace pmucheck {
namespace {

std::string aux_text(const AuxRecord& record) {
  std::string text = fmt::format("AUX offset={} size={}", record.offset, record.size);
  unsigned bit = 0;
  for (const char* flag : {" TRUNCATED", " OVERWRITE", " PARTIAL", " COLLISION"})
    text += (record.flags >> bit++ & 1) != 0 ? flag : "";
  return text + ((record.flags & kAuxFlagRawFormat) != 0 ? " RAW" : "");
}

std::string sample_text(const Sample& sample) {
  std::string text = "SAMPLE";
  if (sample.ip) text += fmt::format(" ip={:#x}", *sample.ip);
  if (sample.tid) text += fmt::format(" tid={}", *sample.tid);
  if (sample.id) text += fmt::format(" id={}", *sample.id);
  if (sample.cpu) text += fmt::format(" cpu={}", *sample.cpu);
  return sample.aux ? text + fmt::format(" aux={} bytes", sample.aux->size()) : text;
}

// Empty if the record has no fields worth a look.
std::string fields_text(const RawRecord& record) {
  ByteReader reader(record.body);
  const auto first = reader.read<uint64_t>();
  const auto second = reader.read<uint64_t>();
  std::string task = fmt::format(" tid={}", first >> 32);
  switch (record.type) {
    case PERF_RECORD_LOST:
      return fmt::format(" id={} lost={}", first, second);
    case PERF_RECORD_LOST_SAMPLES:
      return fmt::format(" lost={}", first);
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_READ:
      return task;
    case PERF_RECORD_COMM:
      return reader.ran_out()
                 ? ""
                 : task + " " + excerpt(cut(as_text(record.body.subspan(8)), '\0').first);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      return task + fmt::format(" addr={:#x} len={:#x}", second, reader.read<uint64_t>());
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      return fmt::format(" tid={}", static_cast<uint32_t>(second));
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      return (record.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0 ? " out" : " in";
    default:
      return "";
  }
}

// `attr` is that of the ring's only writer, if it has just one.
std::string record_text(const RawRecord& record, const Attr* attr) {
  if (const auto aux =
          record.type == PERF_RECORD_AUX ? parse_aux_record(record.body) : std::nullopt)
    return aux_text(*aux);
  if (record.type == PERF_RECORD_SAMPLE && attr != nullptr) {
    if (const auto sample = parse_sample(record.body, *attr)) return sample_text(*sample);
  }
  return record_name(record.type) + fields_text(record);
}

std::string fact_text(const ModelFact& fact) {
  switch (fact.type) {
    case PMUCHECK_FACT_WROTE:
      return fmt::format("wrote {} bytes", fact.payload.size());
    case PMUCHECK_FACT_TRACED:
      return fmt::format("traced {} loops", fact.count);
    case PMUCHECK_FACT_DROPPED:
      if (fact.model != PMUCHECK_MODEL_CORE) return fmt::format("dropped {} bytes", fact.count);
      return fact.count == PMUCHECK_DROPPED_RECORD ? "dropped a record" : "let periods pass";
    case PMUCHECK_FACT_SAMPLED:
      return "recorded a sample";
    case PMUCHECK_FACT_COUNTED:
      return fmt::format("counted {}", fact.entry);
    case PMUCHECK_FACT_ADVANCED:
      return fmt::format("advanced a system PMU by {}", fact.entry);
    case PMUCHECK_FACT_REGISTER:
      return fmt::format("register {:#x} was given {:#x}", fact.count, fact.entry);
    case PMUCHECK_FACT_LEFT:
      return "left behind: " + printable(as_text(fact.payload));
    default:
      return "forbidden: " + printable(as_text(fact.payload));
  }
}

// Runs of one text become "text x3".
std::string condensed(const std::vector<std::string>& items) {
  std::vector<std::string> runs;
  for (size_t first = 0, end = 0; first < items.size(); first = end) {
    while (end < items.size() && items[end] == items[first]) ++end;
    runs.push_back(end - first == 1 ? items[first]
                                    : fmt::format("{} x{}", items[first], end - first));
  }
  constexpr size_t kMostRuns = 12;
  if (runs.size() <= kMostRuns) return join(runs, ", ");
  runs.resize(kMostRuns);
  return fmt::format("{} ... ({} in all)", join(runs, ", "), items.size());
}

std::string_view meeting_text(const Step& step, const Interleaving& interleaving) {
  if (!interleaving.has_met()) return step.inject ? ", not interrupted," : ", with no overlap,";
  if (interleaving.address == 0) return ", overlapping the next,";
  if (step.inject) return interleaving.took_effect ? ", interrupted," : ", not interrupted,";
  return interleaving.took_effect ? ", parked for all of the next,"
                                  : ", parked until the next blocked,";
}

std::string result_text(const Step& step, const StepResult& result) {
  if (!result.ran) return "skipped";
  std::string text = result.error != 0 ? errno_name(result.error) : std::to_string(result.result);
  if (step.is<op::Poll, op::Wait>()) text += fmt::format(", revents={:#x}", result.value);
  if (step.is<op::Show>()) text += fmt::format(" \"{}\"", printable(trim(as_text(result.data))));
  const ByteView words = step.is<op::Show, op::Dump>() ? ByteView() : result.data;
  for (ByteReader reader(words); reader.remaining() >= sizeof(uint64_t);)
    text += fmt::format(" [{}]", reader.read<uint64_t>());
  for (const Signal& signal : result.signals) text += fmt::format(", signal {}", signal.number);
  if (result.interleaving) text += meeting_text(step, *result.interleaving);
  return text +
         fmt::format("{} on CPU {}", result.fault_injected ? ", with a fault," : "", result.cpu);
}

}  // namespace

std::vector<std::string> describe_steps(const Program& program, const Transcript& transcript) {
  std::vector<std::string> lines;
  std::map<std::string, std::string> last_heads;
  const bool shares_rings =
      program.has<op::SetOutput>() || program.any<op::Open>([](const op::Open& open) {
        return open.has_flag(PERF_FLAG_FD_OUTPUT);
      });
  for (size_t index = 0; index < transcript.steps.size(); ++index) {
    const StepResult& result = transcript.steps[index];
    lines.push_back(fmt::format("{:>3}  {}  ->  {}", index + 1, to_text(program.steps[index]),
                                result_text(program.steps[index], result)));
    for (const RingView& ring : result.rings) {
      std::string heads = fmt::format("data {}..{}", ring.data_tail, ring.data_head);
      if (ring.has_aux) heads += fmt::format(", aux {}..{}", ring.aux_tail, ring.aux_head);
      if (std::exchange(last_heads[ring.event], heads) == heads) continue;
      const op::Open* owner = shares_rings ? nullptr : program.find<op::Open>(ring.event);
      std::vector<std::string> records;
      for (const RawRecord& record : split_records(ring.records).records)
        records.push_back(record_text(record, owner != nullptr ? &owner->attr : nullptr));
      lines.push_back(fmt::format("       {}: {}{}{}", printable(ring.event), heads,
                                  records.empty() ? "" : ": ", condensed(records)));
    }
    std::vector<std::string> facts;
    facts.reserve(result.facts.size());
    for (const ModelFact& fact : result.facts) facts.push_back(fact_text(fact));
    if (!facts.empty()) lines.push_back("       model: " + condensed(facts));
  }
  if (transcript.is_thorough && transcript.steps.size() < program.steps.size()) {
    lines.push_back(fmt::format("{:>3}  {}  ->  no answer", transcript.steps.size() + 1,
                                to_text(program.steps[transcript.steps.size()])));
  }
  for (const std::string& line : transcript.kernel_log)
    lines.push_back("     | " + printable(line));
  return lines;
}

}  // namespace pmucheck
