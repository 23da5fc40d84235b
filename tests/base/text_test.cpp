#include "base/text.hpp"

#include <filesystem>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "property.hpp"

namespace refit::test {
namespace {

// The JSON parser is an independent judge of this.
bool is_utf8(const std::string& text) { return parse_json(to_text(json::value(text))).has_value(); }

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(split(",a,,b", ','), ElementsAre("", "a", "", "b"));
  EXPECT_THAT(split("", ','), ElementsAre(""));
  EXPECT_EQ(join(split(",a,,b", ','), "+"), "+a++b");
}

TEST(Text, TrimAndLowerCaseTouchOnlyAscii) { EXPECT_EQ(lower_case(trim("\t A É\r\n")), "a É"); }

TEST(Text, ShortenMarksTheCut) {
  EXPECT_EQ(shorten("abcdef", 6), "abcdef");
  EXPECT_EQ(shorten("abcdefg", 6), "abc...");
  EXPECT_EQ(shorten("abcdefg", 2), "..");
}

TEST(Text, ShortenKeepsToItsLimitAndToWholeCharacters) {
  expect_always([] {
    const std::size_t limit = any_below(12);
    const std::string text = shorten(any_text_from({"a", "é", "€", "😀"}, 8), limit);
    RC_ASSERT(text.size() <= limit && is_utf8(text));
  });
}

TEST(Text, PrintableDefusesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("é\t\n\x1b[2J\r\u009b\xff"), "é\t\n\\x1b[2J\\x0d\\xc2\\x9b\\xff");
}

TEST(Text, PrintableMakesUtf8OfAnyBytesAndThenChangesNothing) {
  expect_always([](const std::string& bytes) {
    const std::string text = printable(bytes);
    RC_ASSERT(is_utf8(text) && printable(text) == text);
  });
}

TEST(Encoding, Base64IsStandardAndPadded) {
  EXPECT_EQ(base64_encode("\xfb\xff"), "+/8=");
  EXPECT_FALSE(base64_decode("-_8="));
  expect_always(
      [](const std::string& bytes) { RC_ASSERT(base64_decode(base64_encode(bytes)).value() == bytes); });
}

TEST(Encoding, Sha256MatchesTheStandardsExample) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(File, MayBeAsLargeAsItsLimit) {
  const std::size_t size = std::filesystem::file_size(REFIT_SOURCE_DIR "/Makefile");
  EXPECT_EQ(read_file(REFIT_SOURCE_DIR "/Makefile", size).value().size(), size);
  EXPECT_FALSE(read_file(REFIT_SOURCE_DIR "/Makefile", size - 1));
}

TEST(File, ThatIsMissingEndlessOrADirectoryIsAnError) {
  EXPECT_EQ(read_file(REFIT_SOURCE_DIR "/absent", 10).error().kind, ErrorKind::NotFound);
  EXPECT_THAT(error_of(read_file("/dev/zero", 10)), HasSubstr("larger than the limit of 10 bytes"));
  EXPECT_THAT(error_of(read_file(REFIT_SOURCE_DIR, 10)), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace refit::test
