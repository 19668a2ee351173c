#include "target/image.h"

#include <archive.h>

#include <array>
#include <memory>

#include "base/process.h"
#include "base/text.h"

namespace pmucheck {
namespace {

constexpr size_t kLargestImage = size_t{512} << 20;

Result<std::string> decompress(ByteView packed, const Path& image) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_format_raw(reader.get());
  const auto damage = [&] { return input_error("{} is cut short or damaged", image.string()); };
  archive_entry* entry = nullptr;
  if (archive_read_open_memory(reader.get(), packed.data(), packed.size()) != ARCHIVE_OK ||
      archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK)
    return damage();
  std::string content;
  std::array<char, 1 << 16> block;
  while (const la_ssize_t got = archive_read_data(reader.get(), block.data(), block.size())) {
    if (got < 0) return damage();
    content.append(block.data(), got);
    if (content.size() > kLargestImage)
      return input_error("{} unpacks to more than the limit of {} MiB", image.string(),
                         kLargestImage >> 20);
  }
  return content;
}

}  // namespace

Result<Path> unpacked_image(const Path& image) {
  const auto content = read_file(image, kLargestImage);
  if (!content) return as_input_error(content.error());
  ByteView packed = as_bytes(*content);
  if (content->starts_with(std::string_view("MZ\0\0zimg", 8))) {
    ByteReader header(packed);
    header.take(8);
    const auto offset = header.read<uint32_t>();
    const auto size = header.read<uint32_t>();
    ByteReader payload(packed);
    payload.take(offset);
    packed = payload.take(size);
  } else if (!content->starts_with("\x1f\x8b")) {
    return image;
  }
  Fd copy = TRY(make_memory_file(TRY(decompress(packed, image))));
  return Path(fmt::format("/proc/{}/fd/{}", getpid(), copy.release()));
}

}  // namespace pmucheck
