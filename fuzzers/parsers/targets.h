#pragma once

#include <functional>

#include "transcript/recording.h"

// Fuzz targets for pmucheck's own parsers.
namespace pmucheck::fuzz {

struct ParserTarget {
  std::string name;
  // Fails if a property does not hold of these bytes. Bytes that are refused break none.
  std::function<Status(ByteView)> check;
  std::vector<Bytes> seeds;  // Well-formed inputs.
};

// The transcripts in tests/data supply the seeds, and what a trace decoder needs beside the bytes.
Result<std::vector<ParserTarget>> parser_targets(const Path& project_directory);

}  // namespace pmucheck::fuzz
