#include <opdock/runtime.hpp>

int main() { return opdock::version().empty() ? 1 : 0; }
