// Sessions.
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <opdock/runtime.hpp>
#include <opdock/session.hpp>
#include <string>
#include <utility>

#include "errors.hpp"
#include "model.hpp"
#include "run_arguments.hpp"
#include "tensor_info.hpp"

using namespace opdock;
using namespace opdock::c_api;

struct opdock_session : Handle<Kind::session> {
  /// What the handles of one session have in common.
  struct Shared {
    std::atomic<bool> is_in_use = false;
    std::map<std::string, Tensors> bound_bools_by_signature;
  };

  opdock_session(Runtime owner, Session made,
                 std::shared_ptr<Shared> common = std::make_shared<Shared>())
      : runtime(std::move(owner)),
        session(std::move(made)),
        shared(std::move(common)),
        bound_bools(&shared->bound_bools_by_signature[session.model().signature_name()]) {}

  Runtime runtime;
  Session session;
  std::shared_ptr<Shared> shared;
  /// The bound inputs that each run checks.
  Tensors* bound_bools;

  // These are kept between runs for their memory.
  Feeds feeds;
  RunOptions request;
  /// The outputs that runs lend. They never move, so that a stale one can be refused.
  std::deque<opdock_tensor_ref> lent;

  Declarations states;
};

namespace opdock::c_api {
namespace {

/// The core refuses overlapping calls itself, but that does not protect the handle's own members.
class SessionUse {
 public:
  explicit SessionUse(opdock_session* session) : own_(checked(session, "session")) {
    require(!own_.shared->is_in_use.exchange(true, std::memory_order_acquire), ErrorCode::state,
            "the session is in use by another call; give each thread a session of its own");
  }
  SessionUse(const SessionUse&) = delete;
  SessionUse& operator=(const SessionUse&) = delete;
  ~SessionUse() {
    own_.feeds.release();
    own_.shared->is_in_use.store(false, std::memory_order_release);
  }

  opdock_session* operator->() const { return &own_; }

 private:
  opdock_session& own_;
};

}  // namespace
}  // namespace opdock::c_api

opdock_error* opdock_session_new(const opdock_model* model, opdock_session** session) {
  return guarded_result(__func__, session, "session", [&] {
    const opdock_model& own = checked(model, "model");
    return new opdock_session(own.runtime, Session(own.model));
  });
}

opdock_error* opdock_session_clone(opdock_session* session, opdock_session** copy) {
  return guarded_result(__func__, copy, "copy", [&] {
    const SessionUse own(session);
    return new opdock_session(own->runtime, own->session.clone());
  });
}

opdock_error* opdock_session_signature(opdock_session* session, const char* name,
                                       opdock_session** other) {
  return guarded_result(__func__, other, "other", [&] {
    const SessionUse own(session);
    return new opdock_session(own->runtime, own->session.signature(text_of(name, "name")),
                              own->shared);
  });
}

opdock_error* opdock_session_model(const opdock_session* session, opdock_model** model) {
  return guarded_result(__func__, model, "model", [&] {
    const opdock_session& own = checked(session, "session");
    return new opdock_model(own.runtime, own.session.model());
  });
}

void opdock_session_free(opdock_session* session) { free_handle(session); }

opdock_error* opdock_session_carry(opdock_session* session, const char* output, const char* input,
                                   const opdock_tensor_ref* initial) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    own->session.carry(text_of(output, "output"), text_of(input, "input"),
                       with_valid_bools(optional_tensor(initial, "initial"), "initial"));
  });
}

opdock_error* opdock_session_bind_input(opdock_session* session, const char* name,
                                        const opdock_tensor_ref* tensor) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    const Tensor bound = optional_tensor(tensor, "tensor");
    own->session.bind_input(text_of(name, "name"), bound);
    own->bound_bools->erase(name);
    if (bound && bound.dtype() == DType::boolean) {
      own->bound_bools->emplace(name, bound);
    }
  });
}

opdock_error* opdock_session_bind_output(opdock_session* session, const char* name,
                                         opdock_tensor_ref* tensor) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    own->session.bind_output(text_of(name, "name"), optional_tensor(tensor, "tensor"));
  });
}

opdock_error* opdock_session_run(opdock_session* session, const char* const* input_names,
                                 const opdock_tensor_ref* const* inputs, size_t input_count,
                                 const char* const* output_names, const opdock_tensor_ref** outputs,
                                 size_t output_count, const opdock_run_options* options) {
  const auto body = [&] {
    const SessionUse own(session);
    const Model& model = own->session.model();
    const Tensors& fed = own->feeds.fill(Names::of_inputs(model, input_names, input_count), inputs);
    for (const auto& [name, bound] : *own->bound_bools) {
      if (!fed.contains(name)) {
        with_valid_bools(bound, name.c_str());
      }
    }
    const auto results = array_of(outputs, output_count, "outputs");
    Names::of_outputs(model, output_names, output_count).copy_to(own->request.fetch);
    if (options != nullptr || own->request.stop.cancelled) {
      own->request.stop = stop_of(options);
    }

    // The loans end only now, since an output of the last run may be among the inputs.
    for (opdock_tensor_ref& handle : own->lent) {
      handle.tensor = {};
    }
    while (own->lent.size() < output_count) {
      own->lent.emplace_back().is_borrowed = true;
    }

    const Tensors& fetched = own->session.run(fed, own->request);
    for (std::size_t index = 0; index < output_count; ++index) {
      own->lent[index].tensor = fetched.at(own->request.fetch[index]);
      results[index] = &own->lent[index];
    }
  };
  return guarded(__func__, body, Results{outputs, output_count});
}

opdock_error* opdock_session_warm_up(opdock_session* session, const char* const* input_names,
                                     const int32_t* ranks, const int64_t* dims, size_t input_count,
                                     const char* const* output_names, size_t output_count,
                                     const opdock_run_options* options) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    const Model& model = own->session.model();
    const InputShapes shapes =
        input_shapes(Names::of_inputs(model, input_names, input_count), ranks, dims);
    own->session.warm_up(
        shapes, run_options_for(Names::of_outputs(model, output_names, output_count), options));
  });
}

opdock_error* opdock_session_list_states(opdock_session* session, size_t* count) {
  return guarded_result(__func__, count, "count", [&] {
    const SessionUse own(session);
    own->states = Declarations(own->session.states());
    return own->states.size();
  });
}

opdock_error* opdock_session_state_info(opdock_session* session, size_t index,
                                        opdock_tensor_info* info) {
  const auto body = [&] {
    const SessionUse own(session);
    own->states.describe(index, "states that opdock_session_list_states listed", info);
  };
  return guarded(__func__, body, info);
}

opdock_error* opdock_session_state(opdock_session* session, const char* name,
                                   opdock_tensor_ref** tensor) {
  return guarded_result(__func__, tensor, "tensor", [&] {
    const SessionUse own(session);
    return new_handle(own->session.state(text_of(name, "name")));
  });
}

opdock_error* opdock_session_set_state(opdock_session* session, const char* name,
                                       const opdock_tensor_ref* tensor) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    own->session.set_state(text_of(name, "name"),
                           with_valid_bools(tensor_of(tensor, "tensor"), "tensor"));
  });
}

opdock_error* opdock_session_truncate(opdock_session* session, const char* name, int64_t axis,
                                      int64_t length) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    own->session.truncate(text_of(name, "name"), axis, length);
  });
}

opdock_error* opdock_session_reset(opdock_session* session, const char* name) {
  return guarded(__func__, [&] {
    const SessionUse own(session);
    if (name != nullptr) {
      own->session.reset(name);
    } else {
      own->session.reset();
    }
  });
}
