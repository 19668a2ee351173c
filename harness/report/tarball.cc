#include "report/tarball.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <ctime>
#include <memory>

#include "base/text.h"

namespace pmucheck {
namespace {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

std::string cause(const Archive& handle) {
  const char* text = archive_error_string(handle.get());
  return printable(text != nullptr ? text : "no cause given");
}

la_ssize_t collect(archive* /*writer*/, void* tarball, const void* bytes, size_t size) {
  static_cast<std::string*>(tarball)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

bool add_entry(const Archive& writer, const std::string& name, const std::string& content) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), std::ssize(content));
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  return archive_write_header(writer.get(), entry.get()) == ARCHIVE_OK &&
         archive_write_data(writer.get(), content.data(), content.size()) == std::ssize(content);
}

}  // namespace

Result<std::string> pack_tarball(const Members& members) {
  std::string tarball;
  const Archive writer(archive_write_new(), archive_write_free);
  archive_write_add_filter_gzip(writer.get());
  archive_write_set_format_gnutar(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  bool is_sound =
      archive_write_open(writer.get(), &tarball, nullptr, collect, nullptr) == ARCHIVE_OK;
  for (const auto& [name, content] : members)
    is_sound = is_sound && add_entry(writer, name, content);
  if (is_sound && archive_write_close(writer.get()) == ARCHIVE_OK) return tarball;
  return tool_error("cannot make an archive: {}", cause(writer));
}

Result<Members> unpack_tarball(std::string_view tarball, size_t limit) {
  // So that a flood of empty files meets the limit too.
  constexpr size_t kHeaderSize = 512;
  if (!tarball.starts_with("\x1f\x8b")) return input_error("not a gzipped tar file");
  const Archive reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  const auto damage = [&reader] { return input_error("cut short or damaged ({})", cause(reader)); };
  if (archive_read_open_memory(reader.get(), tarball.data(), tarball.size()) != ARCHIVE_OK)
    return damage();
  Members members;
  for (size_t room = limit;;) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return members;
    if (status != ARCHIVE_OK || archive_entry_pathname(entry) == nullptr) return damage();
    const std::string name = archive_entry_pathname(entry);
    const auto size = static_cast<size_t>(archive_entry_size(entry));
    if (size > room || kHeaderSize + name.size() > room - size)
      return input_error("it unpacks to more than the limit of {} bytes", limit);
    room -= kHeaderSize + name.size() + size;
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    std::string& content = members[name];
    // The size is only a claim, so memory is taken as the bytes come.
    content.clear();
    std::array<char, 1 << 16> block;
    for (la_ssize_t got = 0; content.size() < size; content.append(block.data(), got)) {
      got = archive_read_data(reader.get(), block.data(), block.size());
      if (got <= 0) return damage();
    }
  }
}

}  // namespace pmucheck
