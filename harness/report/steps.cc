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

std::string record_text(const RawRecord& record) {
  constexpr std::string_view kNames[] = {"",
                                         "MMAP",
                                         "LOST",
                                         "COMM",
                                         "EXIT",
                                         "THROTTLE",
                                         "UNTHROTTLE",
                                         "FORK",
                                         "READ",
                                         "SAMPLE",
                                         "MMAP2",
                                         "AUX",
                                         "ITRACE_START",
                                         "LOST_SAMPLES",
                                         "SWITCH",
                                         "SWITCH_CPU_WIDE",
                                         "NAMESPACES",
                                         "KSYMBOL",
                                         "BPF_EVENT",
                                         "CGROUP",
                                         "TEXT_POKE",
                                         "AUX_OUTPUT_HW_ID"};
  if (const auto aux =
          record.type == PERF_RECORD_AUX ? parse_aux_record(record.body) : std::nullopt)
    return aux_text(*aux);
  return record.type > 0 && record.type < std::size(kNames) ? std::string(kNames[record.type])
                                                            : fmt::format("type {}", record.type);
}

std::string fact_text(const ModelFact& fact) {
  switch (fact.type) {
    case PMUCHECK_FACT_WROTE:
      return fmt::format("wrote {} bytes", fact.payload.size());
    case PMUCHECK_FACT_TRACED:
      return fmt::format("traced {} loops", fact.count);
    case PMUCHECK_FACT_DROPPED:
      return fmt::format("dropped {} bytes", fact.count);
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
  return join(runs, ", ");
}

std::string result_text(const Step& step, const StepResult& result) {
  if (!result.ran) return "skipped";
  std::string text = result.error != 0 ? errno_name(result.error) : std::to_string(result.result);
  if (step.op == Op::kPoll) text += fmt::format(", revents={:#x}", result.value);
  for (ByteReader reader(result.data); reader.remaining() >= sizeof(uint64_t);)
    text += fmt::format(" [{}]", reader.read<uint64_t>());
  return text +
         fmt::format("{} on CPU {}", result.fault_injected ? ", with a fault," : "", result.cpu);
}

}  // namespace

std::vector<std::string> describe_steps(const Program& program, const Transcript& transcript) {
  std::vector<std::string> lines;
  std::map<std::string, std::string> last_heads;
  for (size_t index = 0; index < transcript.steps.size(); ++index) {
    const StepResult& result = transcript.steps[index];
    lines.push_back(fmt::format("{:>3}  {}  ->  {}", index + 1, to_text(program.steps[index]),
                                result_text(program.steps[index], result)));
    for (const RingView& ring : result.rings) {
      std::string heads = fmt::format("data {}..{}", ring.data_tail, ring.data_head);
      if (ring.has_aux) heads += fmt::format(", aux {}..{}", ring.aux_tail, ring.aux_head);
      if (std::exchange(last_heads[ring.event], heads) == heads) continue;
      std::vector<std::string> records;
      for (const RawRecord& record : split_records(ring.records).records)
        records.push_back(record_text(record));
      lines.push_back(fmt::format("       {}: {}{}{}", printable(ring.event), heads,
                                  records.empty() ? "" : ": ", condensed(records)));
    }
    std::vector<std::string> facts;
    facts.reserve(result.facts.size());
    for (const ModelFact& fact : result.facts) facts.push_back(fact_text(fact));
    if (!facts.empty()) lines.push_back("       model: " + condensed(facts));
  }
  for (const std::string& line : transcript.kernel_log)
    lines.push_back("     | " + printable(line));
  return lines;
}

}  // namespace pmucheck
