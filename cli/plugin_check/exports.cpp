#include "exports.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <opdock/error.hpp>
#include <sstream>
#include <vector>

#include "printing/terminal.hpp"

namespace opdock::cli::checker {
namespace {

using Section = ElfW(Shdr);

struct Linkage {
  std::vector<std::string> strong_exports;
  /// Templates and inline functions, which the standard library's headers export by themselves.
  std::vector<std::string> weak_exports;
  std::vector<std::string> libraries;
};

class ElfFile {
 public:
  explicit ElfFile(const std::string& file)
      : bytes_((std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str()) {
    const auto header = table<ElfW(Ehdr)>(0, sizeof(ElfW(Ehdr))).front();
    sections_ = table<Section>(header.e_shoff, header.e_shnum * sizeof(Section));
  }

  /// Calls visit(entry, section) for each entry of the section of this type.
  template <class Entry, class Visit>
  void for_each(std::uint32_t type, const Visit& visit) const {
    const auto section = std::ranges::find(sections_, type, &Section::sh_type);
    require(section != sections_.end(), "the file has no section headers for its symbols");
    for (const Entry& entry : table<Entry>(section->sh_offset, section->sh_size)) {
      visit(entry, *section);
    }
  }

  std::string text(const Section& user, std::uint64_t offset) const {
    require(user.sh_link < sections_.size(), "a section header is damaged");
    const std::uint64_t start = sections_[user.sh_link].sh_offset + offset;
    require(start < bytes_.size(), "a section header is damaged");
    return &bytes_[start];
  }

 private:
  template <class Entry>
  std::vector<Entry> table(std::uint64_t offset, std::uint64_t size) const {
    require(offset <= bytes_.size() && size <= bytes_.size() - offset, "the file is cut short");
    std::vector<Entry> entries(size / sizeof(Entry));
    std::copy_n(&bytes_[offset], entries.size() * sizeof(Entry),
                reinterpret_cast<char*>(entries.data()));
    return entries;
  }

  std::string bytes_;
  std::vector<Section> sections_;
};

bool may_be_exported(std::string_view name) {
  // The linker defines all but the first.
  constexpr std::array<std::string_view, 6> names{
      "opdock_plugin_entry", "_init", "_fini", "_end", "_edata", "__bss_start"};
  return std::ranges::count(names, name) > 0;
}

Linkage read_linkage(const ElfFile& elf) {
  Linkage linkage;
  elf.for_each<ElfW(Sym)>(SHT_DYNSYM, [&](const ElfW(Sym) & symbol, const Section& section) {
    const unsigned binding = ELF64_ST_BIND(symbol.st_info);
    const std::string name = elf.text(section, symbol.st_name);
    if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS && binding != STB_LOCAL &&
        !may_be_exported(name)) {
      (binding == STB_GLOBAL ? linkage.strong_exports : linkage.weak_exports).push_back(name);
    }
  });
  elf.for_each<ElfW(Dyn)>(SHT_DYNAMIC, [&](const ElfW(Dyn) & entry, const Section& section) {
    if (entry.d_tag == DT_NEEDED) {
      linkage.libraries.push_back(elf.text(section, entry.d_un.d_val));
    }
  });
  return linkage;
}

Finding judge_linkage(const Linkage& linkage) {
  for (const std::string& library : linkage.libraries) {
    if (library.find("libopdock.so") != std::string::npos) {
      return {Check::exports, Status::failed,
              message("it links ", library, ", but a plugin needs only the SDK's headers")};
    }
  }
  constexpr const char* advice = ". Building with opdock_add_plugin hides them";
  if (!linkage.strong_exports.empty()) {
    return {Check::exports, Status::failed,
            message("it exports symbols other than opdock_plugin_entry: ",
                    some_names(linkage.strong_exports), advice)};
  }
  return {Check::exports, Status::passed,
          linkage.weak_exports.empty()
              ? ""
              : message("it also exports ", counted(linkage.weak_exports.size(), "weak symbol"),
                        ", such as ", linkage.weak_exports.front(), advice)};
}

}  // namespace

Finding check_exports(const std::string& file) {
  try {
    return judge_linkage(read_linkage(ElfFile(file)));
  } catch (const Error& error) {
    return {Check::exports, Status::not_run, error.what()};
  }
}

}  // namespace opdock::cli::checker
