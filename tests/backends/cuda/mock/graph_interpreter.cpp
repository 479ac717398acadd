#include "graph_interpreter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace opdock::mock_cuda {
namespace {

/// It broadcasts along its axes of size 1.
struct Array {
  float& operator[](const Shape& index) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      offset += shape[axis] > 1 ? index[axis] * strides[axis] : 0;
    }
    return data[offset];
  }

  Shape shape;
  Shape strides;
  float* data = nullptr;
  std::shared_ptr<std::vector<float>> owned = {};
};

void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape index = Shape::filled(shape.size(), 0);
  do {
    visit(index);
  } while (next_index(index, shape));
}

float pointwise(std::int64_t mode, float x, float y) {
  switch (mode) {
    case CUDNN_POINTWISE_ADD:
      return x + y;
    case CUDNN_POINTWISE_SUB:
      return x - y;
    case CUDNN_POINTWISE_MUL:
      return x * y;
    case CUDNN_POINTWISE_DIV:
      return x / y;
    case CUDNN_POINTWISE_EXP:
      return std::exp(x);
    case CUDNN_POINTWISE_LOG:
      return std::log(x);
    default:
      require(mode == CUDNN_POINTWISE_RELU_FWD, "the mock lacks pointwise mode ", mode);
      return rectified(x);
  }
}

float convolved(const Record& window, const Array& x, const Array& w, std::int64_t filters,
                const Shape& output) {
  const std::int64_t group = output[1] / (filters / (x.shape[1] / w.shape[1]));
  Shape taps = w.shape;
  taps[0] = 1;
  float sum = 0;
  for_each_index(taps, [&](Shape tap) {
    Shape cell{output[0], (group * w.shape[1]) + tap[1]};
    for (std::size_t axis = 2; axis < output.size(); ++axis) {
      const auto along = [&](Record::Name name) { return window.numbers.at(name)[axis - 2]; };
      cell.push_back((output[axis] * along(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)) +
                     (tap[axis] * along(CUDNN_ATTR_CONVOLUTION_DILATIONS)) -
                     along(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS));
      if (cell.back() < 0 || cell.back() >= x.shape[axis]) {
        return;
      }
    }
    tap[0] = output[1];
    sum += x[cell] * w[tap];
  });
  return sum;
}

class Interpreter {
 public:
  Interpreter(Entry& entry, const Record& graph, const Record& pack)
      : operations_(graph.links.at(CUDNN_ATTR_OPERATIONGRAPH_OPS)) {
    for (const auto& operation : operations_) {
      for (const auto& [name, linked] : operation->links) {
        if (linked.front()->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
          add_tensor(entry, *linked.front(), pack);
        }
      }
    }
  }

  void operator()() const {
    if (!state().settings.computes || !is_float32_) {
      return;
    }
    for (const auto& operation : operations_) {
      if (operation->type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) {
        map(*operation);
      } else if (operation->type == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR) {
        reduce(*operation);
      } else if (operation->type == CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
        multiply(*operation);
      } else {
        convolve(*operation);
      }
    }
  }

 private:
  void add_tensor(Entry& entry, const Record& tensor, const Record& pack) {
    const std::int64_t id = tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID);
    Array& array = arrays_[id] = {tensor.numbers.at(CUDNN_ATTR_TENSOR_DIMENSIONS),
                                  tensor.numbers.at(CUDNN_ATTR_TENSOR_STRIDES)};
    const std::int64_t count = element_count(array.shape);
    if (tensor.number(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0) {
      array.owned = std::make_shared<std::vector<float>>(state().settings.computes ? count : 0);
      array.data = array.owned->data();
      return;
    }
    const Shape& ids = pack.numbers.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto position = std::ranges::find(ids, id) - ids.begin();
    require(position < std::ssize(ids), "the variant pack lacks tensor ", id);
    array.data =
        std::bit_cast<float*>(pack.numbers.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)[position]);
    const bool is_float32 = tensor.number(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_FLOAT;
    is_float32_ = is_float32_ && is_float32;
    if (tensor.number(CUDNN_ATTR_TENSOR_IS_BY_VALUE) == 0) {
      const std::int64_t span = offset_of(count - 1, array.shape, array.strides) + 1;
      entry.expect_allocated(array.data, span * (is_float32 ? 4 : 2));
    }
  }

  const Array& array(const Record& operation, Record::Name name) const {
    return arrays_.at(operation.link(name).number(CUDNN_ATTR_TENSOR_UNIQUE_ID));
  }

  void map(const Record& operation) const {
    const std::int64_t mode = operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
                                  .number(CUDNN_ATTR_POINTWISE_MODE);
    const Array& x = array(operation, CUDNN_ATTR_OPERATION_POINTWISE_XDESC);
    const Array& y = array(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    const Array& b = operation.links.contains(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)
                         ? array(operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC)
                         : x;
    for_each_index(y.shape, [&](const Shape& at) { y[at] = pointwise(mode, x[at], b[at]); });
  }

  void reduce(const Record& operation) const {
    const bool is_sum =
        operation.link(CUDNN_ATTR_OPERATION_REDUCTION_DESC).number(CUDNN_ATTR_REDUCTION_OPERATOR) ==
        CUDNN_REDUCE_TENSOR_ADD;
    const Array& x = array(operation, CUDNN_ATTR_OPERATION_REDUCTION_XDESC);
    const Array& y = array(operation, CUDNN_ATTR_OPERATION_REDUCTION_YDESC);
    std::ranges::fill(*y.owned, is_sum ? 0 : -std::numeric_limits<float>::infinity());
    for_each_index(
        x.shape, [&](const Shape& at) { y[at] = is_sum ? y[at] + x[at] : std::max(y[at], x[at]); });
  }

  void multiply(const Record& operation) const {
    const Array& a = array(operation, CUDNN_ATTR_OPERATION_MATMUL_ADESC);
    const Array& b = array(operation, CUDNN_ATTR_OPERATION_MATMUL_BDESC);
    const Array& c = array(operation, CUDNN_ATTR_OPERATION_MATMUL_CDESC);
    for_each_index(c.shape, [&](const Shape& at) {
      c[at] = 0;
      for (std::int64_t step = 0; step < a.shape[3]; ++step) {
        c[at] += a[{at[0], at[1], at[2], step}] * b[{at[0], at[1], step, at[3]}];
      }
    });
  }

  void convolve(const Record& operation) const {
    const Record& window = operation.link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
    const Array& x = array(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X);
    const Array& w = array(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W);
    const Array& y = array(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y);
    for_each_index(y.shape,
                   [&](const Shape& at) { y[at] = convolved(window, x, w, y.shape[1], at); });
  }

  std::vector<std::shared_ptr<Record>> operations_;
  std::map<std::int64_t, Array> arrays_;
  bool is_float32_ = true;
};

}  // namespace

std::function<void()> interpret(Entry& entry, const Record& graph, const Record& pack) {
  return Interpreter(entry, graph, pack);
}

}  // namespace opdock::mock_cuda
