// knn backup and knn restore.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

namespace fs = std::filesystem;

const std::string kTrain = KNN_DATA "/penguins/train.csv";
const std::string kTest = KNN_DATA "/penguins/test.csv";
const std::string kEarlier = "\x89KNNBAK\nan earlier backup";

class CliBackupTest : public CliTest {
 protected:
  CliBackupTest() { Knn({"import", "c", kTrain, "--label", "species"}); }

  Words Files() const {
    Words names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path())) names.push_back(entry.path());
    return names;
  }

  ScratchDir folder_;
  const std::string path_ = folder_.path() / "c.knn";
};

TEST_F(CliBackupTest, RestoresOnAnotherServerWithTheSameAnswers) {
  folder_.Write("c.knn", kEarlier);
  EXPECT_THAT(Knn({"backup", "c", path_}).err, Says("backed up c", "258 points"));
  EXPECT_EQ(Files(), Words{path_});
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  const Knnd other;
  EXPECT_THAT(Knn({"restore", "copy", path_, "--server", other.address()}).err, Says("restored copy", "258 points"));
  EXPECT_EQ(Knn({"classify", "copy", kTest, "--neighbors", "--server", other.address()}).out,
            Knn({"classify", "c", kTest, "--neighbors"}).out);
  EXPECT_EQ(Knn({"export", "copy", "--server", other.address()}).out, Knn({"export", "c"}).out);
}

TEST_F(CliBackupTest, WritesThroughStandardOutputAndLinks) {
  const std::string bytes = Knn({"backup", "c", "-"}).out;
  Knn({"restore", "copy", "-"}, bytes);
  EXPECT_EQ(Knn({"export", "copy"}).out, Knn({"export", "c"}).out);

  const fs::path link = folder_.path() / "latest";
  fs::create_symlink(folder_.Write("c.knn", kEarlier), link);
  Knn({"backup", "c", link});
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(ReadFile(path_), bytes);
}

TEST_F(CliBackupTest, MakesTheFileThatADanglingLinkLeadsTo) {
  const fs::path link = folder_.path() / "latest";
  fs::create_symlink("next", link);
  fs::create_symlink("c.knn", folder_.path() / "next");
  Knn({"backup", "c", link});
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(ReadFile(path_), Knn({"backup", "c", "-"}).out);

  const fs::path loop = folder_.path() / "loop";
  fs::create_symlink("loop", loop);
  EXPECT_THAT(Error({"backup", "c", loop}), Says("cannot write", "symbolic links"));
}

TEST_F(CliBackupTest, AppendsThroughADescriptorThatTheShellOpened) {
  const std::string bytes = Knn({"backup", "c", "-"}).out;
  for (const std::string ending : {"/dev/stdout >>", "/dev/fd/3 3>>"}) {
    folder_.Write("c.knn", "before");
    const Outcome outcome = RunProgram(
        {{"sh", "-c", "\"$0\" backup c " + ending + "\"$1\"", KNN_PATH, path_}, {{"KNN_SERVER", server().address()}}});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(ReadFile(path_), "before" + bytes);
  }
}

TEST_F(CliBackupTest, ReplacesOnlyABackupOrAnEmptyFile) {
  const fs::path link = folder_.path() / "latest";
  fs::create_symlink(path_, link);
  for (const std::string content : {"x", "mass,coat\n3.5,long\n"}) {
    folder_.Write("c.knn", content);
    EXPECT_THAT(Error({"backup", "c", path_}), Says("is not a backup"));
    EXPECT_THAT(Error({"backup", "c", link}), Says("is not a backup"));
    EXPECT_EQ(ReadFile(path_), content);
  }
  EXPECT_EQ(Files().size(), 2);
  folder_.Write("c.knn", "");
  Knn({"backup", "c", path_});
  Knn({"backup", "c", path_});
  EXPECT_EQ(ReadFile(path_), Knn({"backup", "c", "-"}).out);
}

TEST_F(CliBackupTest, RefusesABadBackupOrATakenNameWithTheCause) {
  const std::string bytes = Knn({"backup", "c", "-"}).out;
  std::string damaged = bytes;
  damaged[bytes.size() / 2] ^= 1;
  EXPECT_THAT(Error({"restore", "copy", "-"}, damaged), Says("damaged", "checksum"));
  EXPECT_THAT(Error({"restore", "copy", "-"}, bytes.substr(0, 1000)), Says("cut off after 1000 bytes"));
  EXPECT_THAT(Error({"restore", "copy", "-"}, bytes + "\n"), Says("more follow"));
  EXPECT_THAT(Error({"restore", "copy", "-"}), Says("empty"));
  EXPECT_THAT(Error({"restore", "copy", kTrain}), Says("not a knn backup"));
  EXPECT_THAT(Error({"restore", "copy", path_}), Says("cannot open", "No such file"));
  EXPECT_THAT(Error({"restore", "copy", folder_.path()}), Says("cannot read", "directory"));
  EXPECT_THAT(Error({"restore", "c", "-"}, bytes + std::string(8'000'000, 'x')), Says("already exists"));
  EXPECT_EQ(Split(Knn({"list"}).out, '\n').size(), 2);
  EXPECT_EQ(PointCount(), 258);
}

TEST_F(CliBackupTest, AFailureLeavesNoFileAndKeepsTheEarlierOne) {
  EXPECT_THAT(Error({"backup", "absent", path_}), Says("no collection"));
  EXPECT_THAT(Error({"backup", "c", folder_.path()}), Says("cannot write", "directory"));
  EXPECT_THAT(Error({"backup", "c", path_ + "/c.knn"}), Says("cannot write", "No such file"));
  EXPECT_EQ(Files(), Words{});

  folder_.Write("c.knn", kEarlier);
  // A limit on the size of files stands in for a disk that fills midway.
  const Outcome full = RunProgram({{"sh", "-c", "trap '' XFSZ; ulimit -f 4; exec \"$@\"", "sh", KNN_PATH, "backup", "c",
                                    path_, "--server", server().address()}});
  EXPECT_EQ(full.exit_code, 1);
  EXPECT_THAT(full.err, Says("cannot write", "too large"));
  server().Kill();
  EXPECT_THAT(Error({"backup", "c", path_}), Says("cannot reach knnd"));
  EXPECT_EQ(Files(), Words{path_});
  EXPECT_EQ(ReadFile(path_), kEarlier);
}

TEST_F(CliBackupTest, FailsIfTheServerDiesMidway) {
  const std::string values = Bytes(std::vector<float>(10'000'000, 1));
  Knn({"import", "large", File("large.npy", Npy("<f4", "10000, 1000", values)), "--index", "flat"});
  // A pipe that is not read holds the backup up.
  ASSERT_EQ(mkfifo(path_.c_str(), S_IRWXU), 0);
  Process backup({{KNN_PATH, "backup", "large", path_, "--server", server().address()}});
  const int pipe = open(path_.c_str(), O_RDONLY);
  std::array<char, 4096> buffer{};
  ASSERT_GT(read(pipe, buffer.data(), buffer.size()), 0);
  server().Kill();
  while (read(pipe, buffer.data(), buffer.size()) > 0) continue;
  close(pipe);
  EXPECT_EQ(backup.Wait(), 1) << backup.err();
  EXPECT_TRUE(fs::is_fifo(path_));
}

}  // namespace
}  // namespace knn::testing
