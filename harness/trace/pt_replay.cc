#include "trace/pt_replay.h"

#include <intel-pt.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "abi/model_abi.h"

namespace pmucheck::trace::pt {
namespace {

// Two laps show what one costs. Further laps are identical, and are multiplied instead of walked.
constexpr uint64_t kLapsWalked = 2;
// No instruction is shorter than a byte.
constexpr uint64_t kMostInstructions = (kLapsWalked + 1) * PMUCHECK_WORK_STRIDE;

using Stream = std::array<uint8_t, 64>;

pt_config config_for(Stream& stream) {
  pt_config config;
  pt_config_init(&config);
  config.begin = stream.data();
  config.end = stream.data() + stream.size();
  return config;
}

Stream encode(const Passage& passage, uint64_t laps) {
  Stream stream{};
  const pt_config config = config_for(stream);
  const std::unique_ptr<pt_encoder, decltype(&pt_free_encoder)> encoder(pt_alloc_encoder(&config),
                                                                        pt_free_encoder);
  if (!encoder) throw std::bad_alloc();
  const auto put = [&](const pt_packet& packet) { pt_enc_next(encoder.get(), &packet); };

  put({.type = ppt_psb});
  put({.type = ppt_psbend});
  put({.type = ppt_mode, .payload = {.mode = {pt_mol_exec, {pt_set_exec_mode(ptem_64bit)}}}});
  put({.type = ppt_tip_pge, .payload = {.ip = {pt_ipc_full, passage.from}}});
  for (uint64_t lap = 0; lap < laps; ++lap) put({.type = ppt_tnt_8, .payload = {.tnt = {1, 1}}});
  if (passage.left_loop) put({.type = ppt_tnt_8, .payload = {.tnt = {1, 0}}});
  put({.type = ppt_fup, .payload = {.ip = {pt_ipc_full, passage.to}}});
  put({.type = ppt_tip_pgd, .payload = {.ip = {pt_ipc_suppressed, 0}}});
  return stream;
}

int read_workload(uint8_t* buffer, size_t size, const pt_asid* /*asid*/, uint64_t ip,
                  void* context) {
  const auto& setup = *static_cast<const Setup*>(context);
  const uint64_t offset = ip - setup.workload_address;
  if (offset >= setup.workload_code.size()) return -pte_nomap;
  size = std::min<size_t>(size, setup.workload_code.size() - offset);
  std::copy_n(setup.workload_code.data() + offset, size, buffer);
  return static_cast<int>(size);
}

}  // namespace

std::optional<uint64_t> replay(const Setup& setup, const Passage& passage) {
  const uint64_t laps = std::min(passage.taken, kLapsWalked);
  Stream stream = encode(passage, laps);
  const pt_config config = config_for(stream);
  const std::unique_ptr<pt_insn_decoder, decltype(&pt_insn_free_decoder)> decoder(
      pt_insn_alloc_decoder(&config), pt_insn_free_decoder);
  if (!decoder) throw std::bad_alloc();
  pt_image_set_callback(pt_insn_get_image(decoder.get()), read_workload,
                        const_cast<Setup*>(&setup));

  uint64_t in_loop = 0;
  uint64_t at_last_branch = 0;
  uint64_t per_lap = 0;
  int status = pt_insn_sync_set(decoder.get(), 0);
  for (uint64_t steps = 0; status >= 0 && steps < kMostInstructions; ++steps) {
    if ((status & pts_event_pending) != 0) {
      pt_event event;
      status = pt_insn_event(decoder.get(), &event, sizeof(event));
      if (status >= 0 && event.type == ptev_async_disabled) {
        return in_loop + (passage.taken - laps) * per_lap;
      }
      continue;
    }
    pt_insn instruction{};
    status = pt_insn_next(decoder.get(), &instruction, sizeof(instruction));
    const uint64_t offset = instruction.ip - passage.entry;
    if (offset >= PMUCHECK_X86_WORK_LOAD && offset < PMUCHECK_X86_WORK_LOOP_END) ++in_loop;
    if (instruction.iclass == ptic_cond_jump) {
      per_lap = in_loop - at_last_branch;
      at_last_branch = in_loop;
    }
  }
  return std::nullopt;
}

}  // namespace pmucheck::trace::pt
