// opdock check
#include <algorithm>
#include <array>
#include <opdock/cases.hpp>
#include <sstream>
#include <vector>

#include "printing/json.hpp"
#include "printing/progress_bar.hpp"
#include "printing/terminal.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

using VerdictCounts = std::array<std::size_t, static_cast<std::size_t>(Verdict::invalid) + 1>;

std::string on_one_line(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) {
    line += (line.empty() ? "" : " ") + word;
  }
  return line;
}

Json case_json(const std::filesystem::path& folder, const CaseResult& result) {
  Json dtypes = Json::array();
  for (const DType dtype : result.dtypes) {
    dtypes.push_back(to_string(dtype));
  }
  return {{"folder", folder.native()},
          {"verdict", to_string(result.verdict)},
          {"detail", text_or_null(result.detail)},
          {"dtypes", std::move(dtypes)}};
}

void print_totals(const VerdictCounts& counts, Json cases, bool json) {
  Json totals{{"total", cases.size()}};
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const std::string name(to_string(static_cast<Verdict>(index)));
    totals[name] = counts.at(index);
    if (index == 0 || counts.at(index) > 0) {
      parts.push_back(message(counts.at(index), " ", name));
    }
  }
  if (json) {
    totals["cases"] = std::move(cases);
    print_json(totals);
  } else {
    print_line(message(counted(cases.size(), "case"), ": ", joined(parts)));
  }
}

}  // namespace

void check(const CommonArguments& common, const CheckArguments& arguments) {
  std::vector<std::filesystem::path> folders;
  for (const std::string& folder : arguments.folders) {
    std::ranges::move(find_cases(folder), std::back_inserter(folders));
  }
  const CaseOptions options{.tolerance = arguments.tolerance,
                            .load_options = load_options(common),
                            .timeout = as_duration(common.timeout)};
  const Runtime runtime = start_runtime(common);
  VerdictCounts counts{};
  Json cases = Json::array();
  ProgressBar progress;
  for (const std::filesystem::path& folder : folders) {
    if (arguments.verbose) {
      report(message("checking ", folder.native()));
    } else {
      progress.show(cases.size(), folders.size(), folder.filename().native());
    }
    const CaseResult result = run_case(runtime, folder, options);
    ++counts.at(static_cast<std::size_t>(result.verdict));
    cases.push_back(case_json(folder, result));
    if (result.verdict != Verdict::passed && !common.json) {
      progress.hide();
      print_line(message(to_string(result.verdict), " ", folder.native(), ": ",
                         on_one_line(result.detail)));
      std::cout.flush();
    }
  }
  progress.hide();
  print_totals(counts, std::move(cases), common.json);
  const std::size_t failed = folders.size() - counts.front();
  require(failed == 0, failed, " of ", counted(folders.size(), "case"), " failed");
}

}  // namespace opdock::cli
