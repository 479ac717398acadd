// The SSTable format of LevelDB, in which a checkpoint's index is kept. LevelDB's own reader trusts
// the sizes in the file, so it cannot be given an untrusted one.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace opdock::tensorflow_import {

/// All the keys and values. Verifies each block's checksum.
std::map<std::string, std::string> read_sstable(std::string_view bytes);

}  // namespace opdock::tensorflow_import
