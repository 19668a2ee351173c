#include "fuzzers/parsers/targets.h"

#include <algorithm>
#include <memory>

#include "abi/records.h"
#include "base/process.h"
#include "base/text.h"
#include "import/import.h"
#include "machine/machine.h"
#include "program/resolve.h"
#include "program/text.h"
#include "program/validate.h"
#include "properties/kernel_report.h"
#include "trace/trace.h"
#include "transcript/wire.h"

namespace pmucheck::fuzz {
namespace {

using Recordings = std::map<std::string, Recording>;
using Decoder = trace::Decoded (*)(const trace::Setup&, std::span<const trace::Stretch>);

Status require(bool holds, std::string_view property) {
  return holds ? Status() : tool_error("it is not so that {}", property);
}

Bytes bytes_of(std::string_view text) {
  return {text.begin(), text.end()};
}

template <typename T>
Bytes wire_form(const T& value) {
  Bytes bytes;
  wire::put(bytes, value);
  return bytes;
}

Status check_import(ByteView bytes) {
  const Result<Imported> imported = import_program(as_text(bytes));
  if (!imported)
    return require(imported.error().blame == Error::Blame::kInput,
                   "bad text is blamed on the input");
  const Result<Program> again = parse_program(to_text(*imported), "imported");
  if (!again) return again.error();
  return require(again->steps.size() == imported->program.steps.size(),
                 "an imported program can be read again");
}

Status check_program(ByteView bytes) {
  const auto program = parse_program(as_text(bytes), "input");
  if (!program)
    return require(program.error().message.starts_with("input:"), "errors name the place");
  TRY(require(static_cast<bool>(validate(*program)), "a parsed program is valid"));
  const auto again = parse_program(to_text(*program), "printed");
  TRY(require(again && *again == *program, "a printed program parses to the same"));
  return require(wire::decode<Program>(wire_form(*program)) == *program,
                 "a program survives the wire");
}

Status check_wire_transcript(ByteView bytes) {
  const auto transcript = wire::decode<Transcript>(bytes);
  if (!transcript) return {};
  const Bytes sent = wire_form(*transcript);
  const auto again = wire::decode<Transcript>(sent);
  return require(again && wire_form(*again) == sent, "a transcript survives the wire");
}

Status check_saved_transcript(ByteView bytes) {
  const Fd file = TRY(make_memory_file(as_text(bytes)));
  const auto recording = load_recording(path_of(file));
  if (!recording) return {};
  TRY(save_recording(path_of(file), *recording));
  const auto again = load_recording(path_of(file));
  return require(again && again->program == recording->program &&
                     wire_form(again->transcript) == wire_form(recording->transcript) &&
                     wire_form(again->machine) == wire_form(recording->machine),
                 "a saved transcript loads as it was");
}

// An attr, then a ring's content.
Status check_records(ByteView bytes) {
  ByteReader reader(bytes);
  const auto attr = reader.read<Attr>();
  const ByteView ring = reader.take(reader.remaining());
  const Framing framing = split_records(ring);
  Bytes rebuilt;
  for (const RawRecord& record : framing.records) {
    const auto size = static_cast<uint16_t>(sizeof(perf_event_header) + record.body.size());
    wire::put(rebuilt, perf_event_header{record.type, record.misc, size});
    rebuilt.insert(rebuilt.end(), record.body.begin(), record.body.end());
    parse_aux_record(record.body);
    ByteReader body(record.body);
    TRY(require(parse_counts(body, attr.read_format).members.size() <= record.body.size() / 8 + 1,
                "counts are no more than their bytes"));
    const auto sample = parse_sample(record.body, attr);
    TRY(require(!sample || !sample->aux || sample->aux->size() <= record.body.size(),
                "a sample's trace lies within it"));
  }
  TRY(require(framing.bad_size || rebuilt.size() == ring.size(), "sound records fill the ring"));
  return require(std::ranges::equal(rebuilt, ring.first(std::min(ring.size(), rebuilt.size()))),
                 "records put together again are the ring");
}

// Lines of a path, a space and the file's content.
Status check_sysfs(ByteView bytes) {
  Snapshot snapshot{.page_size = 4096};
  for (const std::string_view line : split(as_text(bytes), '\n')) {
    const auto [path, content] = cut(line, ' ');
    snapshot.files[std::string(path)] = content;
  }
  const Machine machine(std::move(snapshot));
  TRY(require(parse_cpu_list(format_cpu_list(machine.online_cpus)) == machine.online_cpus,
              "a printed CPU list parses to the same"));
  for (const Pmu& pmu : machine.pmus) {
    for (const auto& [name, format] : pmu.formats) {
      Attr attr;
      const uint64_t value = digest(bytes) & format.largest();
      format.set(attr, value);
      TRY(require(format.get(attr) == value, "a format field gives back what was put in"));
    }
    for (const auto& [name, terms] : pmu.events) {
      const auto event = resolve_event({.event = {pmu.name, {{name}}}}, machine);
      TRY(require(event || !event.error().message.empty(), "an event resolves, or says why not"));
    }
  }
  return {};
}

Status check_kernel_log(ByteView bytes) {
  const std::vector<std::string_view> pieces = split(as_text(bytes), '\n');
  const auto report = KernelReport::find({pieces.begin(), pieces.end()});
  if (!report) return {};
  report->implicates_agent();
  return require(!report->title.empty() && !contains(report->title, ":") &&
                     printable(report->title) == report->title,
                 "a report's title can be a signature's clause");
}

template <typename Use>
void for_each_view(const Recording& recording, Use use) {
  for (const StepResult& step : recording.transcript.steps) {
    for (const RingView& view : step.rings) use(view);
  }
}

// One byte that says how the trace is cut, then the trace.
ParserTarget trace_target(std::string name, Decoder decode, const Recording& recording,
                          bool is_raw) {
  const auto machine = std::make_shared<Machine>(recording.machine);
  trace::Setup setup{.workload_address = recording.transcript.workload_address,
                     .workload_code = machine->workload_code,
                     .raw_format = is_raw};
  for (const CoreSightSource& source : machine->coresight.sources)
    setup.sources.push_back(source.id_registers);
  const auto check = [machine, setup, decode](ByteView bytes) -> Status {
    ByteReader reader(bytes);
    const auto cuts = reader.read<uint8_t>();
    const ByteView first = reader.take(reader.remaining() * (cuts >> 4) / 16);
    const ByteView second = reader.take(reader.remaining());
    const trace::Stretch stretches[] = {{first, (cuts & 1) != 0, (cuts & 2) != 0},
                                        {second, (cuts & 4) != 0, (cuts & 8) != 0}};
    const trace::Decoded decoded = decode(setup, {stretches, 2});
    for (const trace::Flaw& flaw : decoded.flaws) {
      TRY(require(flaw.stretch < 2 && flaw.offset <= stretches[flaw.stretch].bytes.size(),
                  "a flaw lies within the trace"));
    }
    return require(decoded.unsynced <= bytes.size(), "no more is passed over than there is");
  };
  Bytes seed = {0};
  for_each_view(recording, [&](const RingView& view) {
    seed.insert(seed.end(), view.aux.begin(), view.aux.end());
  });
  return {std::move(name), check, {seed}};
}

std::vector<Bytes> kernel_log_seeds() {
  return {bytes_of("<4>------------[ cut here ]------------\n"
                   "<4>WARNING: CPU: 0 PID: 31 at kernel/events/core.c:10 perf_mmap+0x1a/0x60\n"
                   "<4>CPU: 0 UID: 0 PID: 31 Comm: pmucheck-agent Not tainted\n"
                   "<4>Call Trace:\n<4> ? perf_mmap+0x1a/0x60\n<4>---[ end trace 0 ]---\n"),
          bytes_of("[ 1.5] BUG: kernel NULL pointer dereference, address: 0000000000000008\n"
                   "[ 1.5] RIP: 0010:ring_buffer_put+0x10/0x40\n"
                   "[ 1.6] Kernel panic - not syncing: Fatal exception\n"),
          bytes_of("<3>BUG: KASAN: slab-use-after-free in perf_release+0x4/0x90\n")};
}

}  // namespace

Result<std::vector<ParserTarget>> parser_targets(const Path& project_directory) {
  ParserTarget programs{"program", check_program};
  ParserTarget sent{"wire-transcript", check_wire_transcript};
  ParserTarget saved{"saved-transcript", check_saved_transcript};
  ParserTarget records{"records", check_records};
  ParserTarget sysfs{"sysfs", check_sysfs};
  Recordings recordings;
  for (const Path& file : list_directory(project_directory / "tests/data")) {
    if (!file.string().ends_with(kRecordingSuffix)) continue;
    const Recording& recording = recordings[file.stem().stem()] = TRY(load_recording(file));
    programs.seeds.push_back(bytes_of(to_text(recording.program)));
    sent.seeds.push_back(wire_form(recording.transcript));
    saved.seeds.push_back(bytes_of(TRY(read_file(file))));
    for_each_view(recording, [&](const RingView& view) {
      const auto* open = recording.program.find<op::Open>(view.event);
      if (open == nullptr || view.records.empty()) return;
      Bytes& seed = records.seeds.emplace_back(wire_form(open->attr));
      seed.insert(seed.end(), view.records.begin(), view.records.end());
    });
    std::string files;
    for (const auto& [path, content] : recording.machine.files)
      files += fmt::format("{} {}\n", path, content);
    sysfs.seeds.push_back(bytes_of(files));
  }
  for (const Path& file : list_files_below(project_directory / "corpus/seeds"))
    programs.seeds.push_back(bytes_of(TRY(read_file(file))));

  ParserTarget imports{"import", check_import};
  for (const Path& file : list_directory(project_directory / "tests/data/reports"))
    imports.seeds.push_back(bytes_of(TRY(read_file(file))));

  std::vector<ParserTarget> targets = {imports,
                                       programs,
                                       sent,
                                       saved,
                                       records,
                                       sysfs,
                                       {"kernel-log", check_kernel_log, kernel_log_seeds()}};
  const std::tuple<const char*, Decoder, const char*, bool> traces[] = {
#ifdef PMUCHECK_HAS_LIBIPT
      {"pt", trace::decode_pt, "pt-full", false},
#endif
      {"bts", trace::decode_bts, "bts", false},
      {"spe", trace::decode_spe, "spe", false},
      {"coresight-frames", trace::decode_coresight, "cs-etr", false},
      {"coresight-raw", trace::decode_coresight, "cs-trbe", true}};
  for (const auto& [name, decode, source, is_raw] : traces) {
    if (!recordings.contains(source))
      return tool_error("tests/data lacks the transcript {}", source);
    targets.push_back(trace_target(name, decode, recordings.at(source), is_raw));
  }
  return targets;
}

}  // namespace pmucheck::fuzz
