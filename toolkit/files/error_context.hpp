// Says which file, or which part of one, an error is about.
#pragma once

#include <opdock/error.hpp>
#include <stdexcept>
#include <string>

namespace opdock::toolkit {

/// Runs `body`. Whatever it throws becomes an Error whose message starts with `context`. An
/// Error keeps its code.
template <class Body>
auto with_context(const std::string& context, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw error.within(context);
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::limit, context, ": out of memory");
  } catch (const std::length_error&) {
    fail(ErrorCode::limit, context, ": out of memory: a size is too large");
  } catch (const std::exception& error) {
    fail(ErrorCode::internal, context, ": ", error.what());
  }
}

}  // namespace opdock::toolkit
