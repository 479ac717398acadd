// The kinds of option that the verbs have. CLI11 is slow to compile, so only this folder uses it.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "verbs/verbs.hpp"

namespace opdock::cli {

/// An option that may be repeated, with one value each time.
CLI::Option* add_list(CLI::App& verb, const char* name, const char* value_name,
                      std::vector<std::string>& values, const char* help);
/// As add_list, for values of the form KEY=VALUE.
CLI::Option* add_assignments(CLI::App& verb, const char* name, const char* value_name,
                             std::vector<std::string>& values, const char* help);
CLI::Option* add_text(CLI::App& verb, const char* name, const char* value_name,
                      std::optional<std::string>& value, const char* help);
/// A whole number from 1 to `most`.
CLI::Option* add_count(CLI::App& verb, const char* name, std::size_t& value, int most,
                       const char* help);
/// A number from 0 up to, but without, `limit`.
CLI::Option* add_number(CLI::App& verb, const char* name, double& value, double limit,
                        const char* help);

void add_inputs(CLI::App& verb, std::vector<std::string>& inputs);
void add_results_file(CLI::App& verb, std::optional<std::string>& output);
void add_tolerance(CLI::App& verb, Tolerance& tolerance);
void add_timeout(CLI::App& verb, Timeout& timeout, const char* help = "Fail if a run takes longer");
void add_importer_options(CLI::App& verb, CommonArguments& common);
void add_version(CLI::App& verb);
void add_common_options(CLI::App& verb, CommonArguments& common);

}  // namespace opdock::cli
