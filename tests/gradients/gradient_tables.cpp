// Runs each table as a test, and checks that together they cover the registry.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "gradient_check.hpp"
#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

using TableMaker = GradientCases (*)();

std::vector<TableMaker>& registered_tables() {
  static std::vector<TableMaker> tables;
  return tables;
}

class TableTest : public testing::Test {
 public:
  explicit TableTest(TableMaker make) : make_(make) {}

  void TestBody() override {
    plain_runtime();  // Rows hold tensors, which need the host.
    const char* only = std::getenv("OPDOCK_GRADIENT_OP");
    std::map<std::string, int> seen;
    for (const GradientCase& row : make_()) {
      SCOPED_TRACE(message(row.op, ", its row ", ++seen[row.op]));
      if (!row.inputs.empty() && (only == nullptr || row.op == only)) {
        EXPECT_NO_THROW(check_gradient_case(row));
        on_comparison();
      }
    }
  }

 private:
  TableMaker make_;
};

TEST(GradientCoverage, EveryRuleHasARowAndEveryKernelAGradientOrAReason) {
  const Runtime& runtime = plain_runtime();
  std::set<std::string> tested;
  std::set<std::string> excused;
  for (const TableMaker make : registered_tables()) {
    for (const GradientCase& row : make()) {
      if (!row.not_differentiable.empty()) {
        excused.insert(runtime.op(row.op).name);
        EXPECT_TRUE(row.inputs.empty() || !row.refusal.empty()) << row.op << " must refuse";
      } else if (!row.inputs.empty()) {
        tested.insert(runtime.op(row.op).name);
        tested.insert(row.also_covers.begin(), row.also_covers.end());
      }
    }
  }
  for (const OpInfo& op : runtime.ops(true)) {
    if (op.has_gradient) {
      EXPECT_TRUE(tested.contains(op.name)) << "no row tests the rule of " << op.name;
    }
    EXPECT_EQ(op.has_gradient || op.has_decomposition, !excused.contains(op.name))
        << op.name << " needs a rule or decomposition, or else a reason for having none";
  }
}

}  // namespace

GradientTable::GradientTable(const char* name, GradientCases (*make)()) {
  registered_tables().push_back(make);
  testing::RegisterTest("Gradients", name, nullptr, nullptr, __FILE__, __LINE__,
                        [make]() -> testing::Test* { return new TableTest(make); });
}

}  // namespace opdock::test
