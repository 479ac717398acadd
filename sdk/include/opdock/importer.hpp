// The builder that defines an importer.
#pragma once

#include <opdock/abi.h>

#include <cstdint>
#include <functional>
#include <opdock/graph.hpp>
#include <opdock/property.hpp>
#include <string>
#include <utility>

namespace opdock {

/// Its properties are the options that a caller can pass when loading a model.
class ImporterBuilder : public PropertyDeclarations<ImporterBuilder> {
 public:
  using Probe = std::function<int(const std::string& path)>;
  using Load = std::function<void(const std::string& path, const PropertyReader& options, Graph)>;
  using ProbeMemory = std::function<int(const opdock_source& source)>;
  using LoadMemory =
      std::function<void(const opdock_source& source, const PropertyReader& options, Graph)>;
  using ReadTensor = std::function<Tensor(const std::string& path, DType expected)>;

  explicit ImporterBuilder(std::string name) : name_(std::move(name)) {}

  /// How surely a path is in this format, from 0 (not at all) to 100.
  ImporterBuilder& probe(Probe function) {
    functions_.probe = std::move(function);
    return *this;
  }
  /// Fills the graph, adding each node after the nodes that it reads.
  ImporterBuilder& load(Load function) {
    functions_.load = std::move(function);
    return *this;
  }
  /// As `probe` and `load`, for a model in memory.
  ImporterBuilder& from_memory(ProbeMemory probe_function, LoadMemory load_function) {
    functions_.probe_memory = std::move(probe_function);
    functions_.load_memory = std::move(load_function);
    return *this;
  }
  /// Reads files with this extension (".pb") that hold one value.
  ImporterBuilder& read_tensor(std::string extension, ReadTensor function) {
    tensor_extension_ = std::move(extension);
    functions_.read_tensor = std::move(function);
    return *this;
  }

 private:
  friend class Registry;

  struct Functions {
    Probe probe;
    Load load;
    ProbeMemory probe_memory;
    LoadMemory load_memory;
    ReadTensor read_tensor;
  };

  static std::int32_t call_probe(void* state, const char* path) {
    int score = 0;
    detail::guard([&] { score = static_cast<Functions*>(state)->probe(path); });
    return score;
  }
  static opdock_status call_load(void* state, const char* path, opdock_properties options,
                                 opdock_graph* graph) {
    return detail::guard(
        [&] { static_cast<Functions*>(state)->load(path, PropertyReader(options), Graph(graph)); });
  }
  static std::int32_t call_probe_memory(void* state, const opdock_source* source) {
    int score = 0;
    detail::guard([&] { score = static_cast<Functions*>(state)->probe_memory(*source); });
    return score;
  }
  static opdock_status call_load_memory(void* state, const opdock_source* source,
                                        opdock_properties options, opdock_graph* graph) {
    return detail::guard([&] {
      static_cast<Functions*>(state)->load_memory(*source, PropertyReader(options), Graph(graph));
    });
  }
  static const opdock_tensor* call_read(void* state, const char* path, opdock_dtype expected) {
    return detail::guard_pointer([&] {
      const ReadTensor& read = static_cast<Functions*>(state)->read_tensor;
      return read(path, static_cast<DType>(expected)).release();
    });
  }

  [[gnu::cold]] void commit(opdock_registrar* registrar) {
    const detail::RawSpecs options(specs());
    opdock_importer importer{};
    importer.size = sizeof(importer);
    importer.name = name_.c_str();
    importer.options = options.get();
    importer.probe = functions_.probe ? call_probe : nullptr;
    importer.load = functions_.load ? call_load : nullptr;
    importer.probe_memory = functions_.probe_memory ? call_probe_memory : nullptr;
    importer.load_memory = functions_.load_memory ? call_load_memory : nullptr;
    importer.tensor_extension = tensor_extension_.c_str();
    importer.read_tensor = functions_.read_tensor ? call_read : nullptr;
    importer.destroy = detail::destroy<Functions>;
    importer.state = new Functions(std::move(functions_));
    detail::check(detail::host().add_importer(registrar, &importer));
  }

  std::string name_;
  std::string tensor_extension_;
  Functions functions_;
};

}  // namespace opdock
