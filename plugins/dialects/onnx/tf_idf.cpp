// TF-IDF: counts and weights the n-grams of a vocabulary in rows of strings or integers.
#include <algorithm>
#include <memory>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <unordered_map>

namespace opdock::dialects {
namespace {

/// The bytes of one element of a string or int64 tensor.
std::string_view token_at(TensorView tokens, std::int64_t index) {
  if (tokens.dtype() == DType::string) {
    return tokens.string(index);
  }
  return {tokens.data_as<char>() + (index * sizeof(std::int64_t)), sizeof(std::int64_t)};
}

TensorView ngram_pool(const PropertyReader& node) {
  require(node.has("pool_strings") != node.has("pool_int64s"),
          "it needs either pool_strings or pool_int64s");
  return node.property<TensorView>(node.has("pool_strings") ? "pool_strings" : "pool_int64s");
}

std::int64_t column_count(const PropertyReader& node) {
  const auto columns = node.property<Dims>("ngram_indexes");
  require(!columns.empty(), "ngram_indexes is empty");
  return add_dims(std::ranges::max(columns), 1);
}

std::vector<float> ngram_weights(const PropertyReader& node, std::size_t count) {
  const bool weighted = node.property<std::string_view>("mode") != "TF" && node.has("weights");
  std::vector<float> weights =
      weighted ? node.property<std::vector<float>>("weights") : std::vector<float>(count, 1);
  require(weights.size() == count, "it has ", weights.size(), " weights for ", count, " n-grams");
  return weights;
}

/// A trie of the pool's n-grams.
class NgramCounter {
 public:
  explicit NgramCounter(const PropertyReader& node)
      : pool_(ngram_pool(node)),
        shortest_(node.property<std::int64_t>("min_gram_length")),
        longest_(node.property<std::int64_t>("max_gram_length")),
        max_skipped_(node.property<std::int64_t>("max_skip_count")),
        counts_once_(node.property<std::string_view>("mode") == "IDF") {
    const auto starts = node.property<Dims>("ngram_counts");
    const auto columns = node.property<Dims>("ngram_indexes");
    const std::vector<float> weights = ngram_weights(node, columns.size());
    terms_.emplace_back();
    std::size_t added = 0;
    for (std::int64_t length = 1; length <= std::ssize(starts); ++length) {
      const std::int64_t begin = starts[length - 1];
      const std::int64_t end = length < std::ssize(starts) ? starts[length] : pool_.size();
      require(begin <= end && end <= pool_.size() && (end - begin) % length == 0,
              "ngram_counts does not divide the pool into ", length, "-grams");
      for (std::int64_t start = begin; start < end; start += length) {
        require(added < columns.size(), "the pool has more n-grams than ngram_indexes has entries");
        add(start, length, {columns[added], weights[added]});
        ++added;
      }
    }
  }

  /// Adds to `counts` for the tokens from `begin` up to `end`.
  void count(TensorView tokens, std::int64_t begin, std::int64_t end, float* counts) const {
    StopCheck stop;
    for (std::int64_t skip = 0; skip <= std::min(max_skipped_, end - begin); ++skip) {
      // A single token is the same n-gram at every distance, and counts once.
      const std::int64_t shortest = skip == 0 ? shortest_ : std::max<std::int64_t>(shortest_, 2);
      for (std::int64_t start = begin; start < end; ++start) {
        std::size_t prefix = 0;
        for (std::int64_t at = start, length = 1; at < end && length <= longest_;
             at += skip + 1, ++length) {
          stop.after(1);
          const auto found = children_.find({prefix, token_at(tokens, at)});
          if (found == children_.end()) {
            break;
          }
          prefix = found->second;
          if (const Term term = terms_[prefix]; length >= shortest && term.column != no_column) {
            counts[term.column] = term.weight + (counts_once_ ? 0 : counts[term.column]);
          }
        }
      }
    }
  }

 private:
  static constexpr std::int64_t no_column = -1;

  struct Term {
    std::int64_t column = no_column;
    float weight = 0;
  };

  using Edge = std::pair<std::size_t, std::string_view>;
  struct EdgeHash {
    std::size_t operator()(const Edge& edge) const {
      return std::hash<std::string_view>()(edge.second) + edge.first;
    }
  };

  void add(std::int64_t start, std::int64_t length, Term term) {
    std::size_t prefix = 0;
    for (std::int64_t at = start; at < start + length; ++at) {
      prefix = children_.try_emplace({prefix, token_at(pool_, at)}, terms_.size()).first->second;
      terms_.resize(children_.size() + 1);
    }
    require(terms_[prefix].column == no_column, "the pool lists a ", length, "-gram twice");
    terms_[prefix] = term;
  }

  Tensor pool_;
  std::int64_t shortest_;
  std::int64_t longest_;
  std::int64_t max_skipped_;
  bool counts_once_;
  std::unordered_map<Edge, std::size_t, EdgeHash> children_;
  /// For each node of the trie, of which the first is the root.
  std::vector<Term> terms_;
};

void infer_ngram_counts(const Inference& node) {
  require(node.property<std::int64_t>("min_gram_length") <=
              node.property<std::int64_t>("max_gram_length"),
          "min_gram_length exceeds max_gram_length");
  const DType pool = ngram_pool(node).dtype();
  require(pool == DType::string ? node.dtype(0) == pool : is_integer(node.dtype(0)),
          "the pool holds ", pool, ", but the input is ", node.dtype(0));
  node.set_output(0, DType::float32);
  Shape shape = node.shape(0);
  require(shape.size() == 1 || shape.size() == 2, "expected rank 1 or 2, but got shape ", shape);
  shape.back() = column_count(node);
  node.set_output(0, DType::float32, shape);
}

Plan plan_ngram_counts(const Inference& node) {
  return {[counter = std::make_shared<const NgramCounter>(node)](const Call& call) {
    const TensorView x = call.input(0);
    const Tensor tokens = x.dtype() == DType::string ? Tensor(x) : x.cast(DType::int64);
    const std::int64_t length = x.dim(-1);
    const TensorView counts = call.output(0);
    const std::int64_t columns = counts.dim(-1);
    std::ranges::fill(counts.values<float>(), 0.0F);
    call.threads().parallel_for(counts.size() / columns, grain_for(16 * length),
                                [&](std::int64_t begin, std::int64_t end) {
                                  for (std::int64_t row = begin; row < end; ++row) {
                                    counter->count(tokens, row * length, (row + 1) * length,
                                                   counts.data<float>() + (row * columns));
                                  }
                                });
  }};
}

}  // namespace

OPDOCK_REGISTER(tf_idf, registry) {
  OpBuilder& op = registry.op("onnx.TfIdfVectorizer",
                              "How often, or in IDF mode whether, each n-gram of a pool occurs in "
                              "each row, times its weight");
  op.required_property("mode", PropertyKind::string).one_of({"TF", "IDF", "TFIDF"});
  op.required_property("min_gram_length", PropertyKind::integer).at_least(1);
  op.required_property("max_gram_length", PropertyKind::integer).at_least(1);
  op.required_property("max_skip_count", PropertyKind::integer).at_least(0);
  op.required_property("ngram_counts", PropertyKind::integers).at_least(0);
  op.required_property("ngram_indexes", PropertyKind::integers).at_least(0);
  op.property("pool_int64s", PropertyKind::integers)
      .property("pool_strings", PropertyKind::strings)
      .property("weights", PropertyKind::reals)
      .infer(infer_ngram_counts)
      .plan(plan_ngram_counts);
}

}  // namespace opdock::dialects
