// Starts a self-contained pmucheck with the loader and libraries that came with it. An executable
// can name its loader only by a fixed path, and the board may have no shell for a script.
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

int main(int count, char** words) {
  constexpr int kToolFailed = 70;
  std::error_code error;
  const auto home = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  if (error) {
    std::fputs("pmucheck: cannot find its files without /proc; mount it, and /sys too\n", stderr);
    return kToolFailed;
  }
  // The loader becomes /proc/self/exe, so it lies where pmucheck is to look for its files.
  std::string start[] = {home / "ld.so", "--library-path", home / "lib", home / "lib/pmucheck"};
  std::vector<char*> arguments;
  for (std::string& word : start) arguments.push_back(word.data());
  arguments.insert(arguments.end(), words + 1, words + count + 1);
  execv(arguments[0], arguments.data());
  std::perror(("pmucheck: cannot start " + start[0]).c_str());
  return kToolFailed;
}
