// What knn says on standard error, and how it fails.
#pragma once

#include <concepts>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/text/numbers.h"

namespace knn::cli {

inline void Append(std::string& to, std::string_view text) { to += text; }
inline void Append(std::string& to, double number) { to += NumberText(number).view(); }
inline void Append(std::string& to, std::integral auto number) { to += NumberText(number).view(); }

// Joins texts and numbers.
template <typename... Words>
std::string Cat(const Words&... words) {
  std::string text;
  (Append(text, words), ...);
  return text;
}

// Ends the command with a message. main catches it; it never passes through the client library.
class Failure : public std::exception {
 public:
  explicit Failure(std::string message) : message_(std::move(message)) {}
  const std::string& message() const { return message_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

template <typename... Words>
[[noreturn]] void Fail(const Words&... words) {
  throw Failure(Cat(words...));
}

// Writes one line to standard error, made Printable.
void Note(std::string_view line);

// The text with everything that could steer a terminal, and every byte that is not UTF-8, written as \xNN.
std::string Printable(std::string_view text);

// A user's text in double quotes, cut short if it is long.
std::string Quoted(std::string_view text);

// The text as one word of a shell command.
std::string ShellWord(std::string_view text);

// A number for people, with about so many digits that count.
std::string Significant(double number, int digits = 4);

// As in "1 row" and "2 rows".
std::string Count(size_t count, std::string_view one, std::string_view many = "");

// As in "a, b, c". A long list is cut short.
std::string List(const std::vector<std::string>& items);

}  // namespace knn::cli
