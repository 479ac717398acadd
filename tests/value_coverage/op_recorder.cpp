#include "op_recorder.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>

#include "support/tensors.hpp"

namespace opdock::test {
namespace {

struct RegisteredOp {
  std::string name;
  decltype(opdock_op::validate) validate;
};

std::mutex mutex;
OpNames used;  ///< since the last comparison or expected error
OpNames compared;
std::map<void*, RegisteredOp> ops_by_state;
opdock_host core_host;

void count_used_ops() {
  const std::lock_guard lock(mutex);
  compared.merge(used);
}

void forget_used_ops() {
  const std::lock_guard lock(mutex);
  used.clear();
}

/// The core validates an op's properties whenever it is used.
opdock_status validate_and_record(void* state, opdock_properties properties) {
  std::unique_lock lock(mutex);
  const RegisteredOp& op = ops_by_state.at(state);
  used.insert(op.name);
  const auto validate = op.validate;
  lock.unlock();
  return validate != nullptr ? validate(state, properties) : OPDOCK_OK;
}

opdock_status add_recorded_op(opdock_registrar* registrar, const opdock_op* given) {
  if (given->size != sizeof(opdock_op) || given->state == nullptr) {
    return core_host.add_op(registrar, given);  // No built-in op is like that.
  }
  opdock_op op = *given;
  op.validate = validate_and_record;
  std::unique_lock lock(mutex);
  ops_by_state[op.state] = {op.name, given->validate};
  lock.unlock();
  return core_host.add_op(registrar, &op);
}

opdock_status add_recorded_node(opdock_graph* graph, const opdock_node_spec* node,
                                opdock_value** outputs) {
  if (node->framework != nullptr) {
    const std::lock_guard lock(mutex);
    used.insert(foreign_name(node->framework, node->domain, node->op));
  }
  return core_host.graph_add(graph, node, outputs);
}

class Recorder : public testing::EmptyTestEventListener {
 public:
  Recorder() {
    // The test program and all plugins share this one table, which the core fills at run time.
    auto& host = const_cast<opdock_host&>(*detail::core_host_table());
    core_host = host;
    host.add_op = add_recorded_op;
    host.graph_add = add_recorded_node;
  }

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    on_comparison = count_used_ops;
    on_expected_error = forget_used_ops;
    forget_used_ops();
  }

  void OnTestProgramEnd(const testing::UnitTest& /*tests*/) override {
    if (const char* path = std::getenv("OPDOCK_VALUE_LOG")) {
      std::ofstream log(path);
      for (const std::string& op : recorded_ops()) {
        log << op << '\n';
      }
    }
  }
};

const bool is_recording = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new Recorder);
  return true;
}();

}  // namespace

std::string foreign_name(const std::string& framework, const std::string& domain,
                         const std::string& op) {
  return message(framework, " ", domain, domain.empty() ? "" : "::", op);
}

OpNames recorded_ops() {
  const std::lock_guard lock(mutex);
  return compared;
}

}  // namespace opdock::test
