// usage: write_manifest MANIFEST PLUGIN...
#include <fstream>
#include <opdock/runtime.hpp>

int main(int count, char** arguments) {
  std::ofstream file(arguments[1]);
  file << opdock::detail::plugin_manifest({arguments + 2, arguments + count});
  return file.flush().good() ? 0 : 1;
}
