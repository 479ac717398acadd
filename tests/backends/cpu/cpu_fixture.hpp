// The suite that runs on each instruction set that this machine has, at one and two threads.
#pragma once

#include <ostream>

#include "support/test_case.hpp"

namespace opdock::test {

struct Target {
  std::string instructions;
  std::string threads;

  Config config() const {
    Config config;
    config.backends = {
        {.name = "cpu", .options = {{"instructions", instructions}, {"threads", threads}}}};
    return config;
  }
  friend std::ostream& operator<<(std::ostream& stream, const Target& target) {
    return stream << target.instructions << "_" << target.threads;
  }
};

class Cpu : public testing::TestWithParam<Target> {
 protected:
  /// The passes are off, so the backend gets the graph as it is written.
  Cpu() : runtime_(start(false)) {}

  static Runtime start(bool optimize) {
    Config config = GetParam().config();
    config.optimize = optimize;
    return Runtime(config);
  }

  TestCase test_case(Body body, DType dtype = DType::float32) const {
    return {runtime_, std::move(body), dtype};
  }

  /// Expects every row of a table to run the op this many times.
  template <class Row>
  void expect_each(const std::vector<Row>& table, const std::string& op, std::size_t times = 1,
                   DType dtype = DType::float32) const {
    for (const Row& row : table) {
      EXPECT_TRUE(test_case(row, dtype).runs(op, times)) << "row " << &row - table.data();
    }
  }

  Runtime runtime_;
};

}  // namespace opdock::test
