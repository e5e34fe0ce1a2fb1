#include <cstdlib>

#include "datasets/download_transfer.hpp"
#include "datasets/files/md5.hpp"
#include "datasets/public_sets.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/server.hpp"

namespace snn::test::data_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Data : public ProgramTest {
 protected:
  Data() { scratch.write("a.txt", "%geometry:8,6\n1,2,1,9000005\n7,0,0,9000780\n2,5,1,9002500\n"); }
  [[nodiscard]] Outcome data(const Arguments& arguments) const {
    return run("snn-data", arguments);
  }
};

TEST_F(Data, InfoDescribesFilesAndCollections) {
  scratch.write("empty.bs2", "");
  const Outcome outcome =
      data({"info", "a.txt", "empty.bs2", fixture("sets/shd/shd_test.h5"), "--json"});
  ASSERT_THAT(outcome, exits(0));
  const std::vector<Json> lines = outcome.json();
  const Json expected{{"format", "text"}, {"events", 3},         {"width", 8},
                      {"height", 6},      {"first_us", 9000005}, {"last_us", 9002500}};
  for (const auto& item : expected.items()) EXPECT_EQ(lines.at(0)[item.key()], item.value());
  EXPECT_TRUE(lines.at(1)["first_us"].is_null());
  EXPECT_EQ(lines.at(2)["samples"], 1);
  EXPECT_THAT(data({"info", "a.txt"}).out, HasSubstr("2.495 ms"));
  EXPECT_THAT(data({"info", "absent.raw"}), exits(2, "absent.raw"));
  EXPECT_THAT(data({"info", "a.txt", "--time-unit=days"}), exits(2, "s, ms, us, ns"));
}

TEST_F(Data, InfoLoadsAConfigsDataAndFillsTheCache) {
  const Arguments arguments{"info", "tiny.yaml", write_class_folders("data"), "--json"};
  EXPECT_EQ(data(arguments).json().at(0)["from_cache"], false);
  const Json again = data(arguments).json().at(0);
  EXPECT_EQ(again["from_cache"], true);
  EXPECT_EQ(again["events"]["binned"], 2);
  EXPECT_THAT(train({arguments[2]}), exits(0, "2 events read: 2 binned, 0 dropped"));
}

TEST_F(Data, ConvertKeepsValuesUnlessAsked) {
  ASSERT_THAT(data({"convert", "a.txt", "a.h5"}), exits(0));
  ASSERT_THAT(data({"convert", "a.h5", "b.csv"}), exits(0));
  EXPECT_EQ(read_file(at("b.csv")), "t,x,y,p\n9000005,1,2,1\n9000780,7,0,0\n9002500,2,5,1\n");
  const Outcome changed = data({"convert", "a.h5", "c.csv", "--start=first_event", "--from-ms=0.5",
                                "--downsample=2", "--flip-y", "--flip-polarity"});
  EXPECT_THAT(changed.out, HasSubstr("2 written, 1 dropped"));
  EXPECT_EQ(read_file(at("c.csv")), "t,x,y,p\n275,3,2,1\n1995,1,0,0\n");
  EXPECT_THAT(data({"convert", "b.csv", "d.csv", "--flip-x"}), exits(2, "--crop"));
}

TEST_F(Data, ConvertNotesACamerasClockUnlessAStartIsGiven) {
  scratch.write("camera.csv", "t,x,y,p,free_clock\n9000005,1,2,1\n");
  ASSERT_THAT(data({"convert", "camera.csv", "b.csv"}), exits(0));
  EXPECT_EQ(read_file(at("b.csv")), read_file(at("camera.csv")));
  ASSERT_THAT(data({"convert", "camera.csv", "c.csv", "--start=zero"}), exits(0));
  EXPECT_EQ(read_file(at("c.csv")), "t,x,y,p\n9000005,1,2,1\n");
}

TEST_F(Data, ConvertLosesNothing) {
  scratch.write("old.bs2", "old");
  EXPECT_THAT(data({"convert", "a.txt", "old.bs2"}), exits(2, "--overwrite"));
  EXPECT_THAT(data({"convert", "a.txt", "old.bs2", "--overwrite"}),
              exits(2, "--start first_event"));
  EXPECT_THAT(data({"convert", "old.bs2", "./old.bs2", "--overwrite"}), exits(2, "input too"));
  EXPECT_EQ(read_file(at("old.bs2")), "old");
}

TEST_F(Data, ADamagedListOfEventsIsRefused) {
  const std::string intact = read_file(fixture("sets/shd/shd_test.h5"));
  const std::size_t first_size = intact.find("GCOL") + 24;
  for (std::size_t at = first_size; at < first_size + 8; ++at) {
    std::string bytes = intact;
    bytes[at] ^= 16;
    scratch.write("a.h5", bytes);
    EXPECT_THAT(data({"info", "a.h5:0"}), exits(2, "cannot be read: the file is damaged"));
  }
}

class Download : public Data {
 protected:
  [[nodiscard]] Outcome fetch() const {
    const std::string md5 = md5_of(InputFile("train.zip", archive));
    return data({"download", server.url("train.zip"), "set", "--md5", md5});
  }

  std::string archive = read_file(fixture("sets/nmnist/train.zip"));
  Server server{archive};
};

TEST_F(Download, ChecksUnpacksAndTrains) {
  ASSERT_THAT(fetch(), exits(0, "the checksum is right"));
  EXPECT_TRUE(fs::exists(at("set/Train/7/00001.bin")));
  EXPECT_THAT(train({"--set=data={path: set}", "--set=layers.2.size=10"}), exits(0, "2 training"));
  scratch.write("set/Train/7/00001.bin", "mine");
  EXPECT_THAT(fetch(), exits(0, "stays as it is"));
  EXPECT_EQ(read_file(at("set/Train/7/00001.bin")), "mine");
  EXPECT_EQ(server.offsets().size(), 1);
}

TEST_F(Download, GoesOnWhereItBrokeOff) {
  server.breaks_at = 100;
  EXPECT_THAT(fetch(), exits(1, "Run this again"));
  EXPECT_FALSE(fs::exists(at("set/train.zip")));
  server.breaks_at = std::string::npos;
  EXPECT_THAT(fetch(), exits(0, "Resuming"));
  EXPECT_THAT(server.offsets(), ElementsAre(0, 100, 100));
}

TEST_F(Download, StartsAgainIfItCannotGoOn) {
  for (const bool resumes : {false, true}) {
    server.resumes = resumes;
    fs::remove_all(at("set"));
    scratch.write("set/train.zip.partial", std::string(resumes ? 9999 : 9, 'x'));
    EXPECT_THAT(fetch(), exits(0));
    EXPECT_EQ(read_file(at("set/train.zip")), archive);
  }
}

TEST_F(Download, TakesNoOtherAnswerForTheFile) {
  const Arguments unchecked{"download", server.url("train.zip"), "set"};
  for (const auto& [status, body] : {std::pair{"202 Accepted", ""},
                                     {"202 Accepted", "<html>Wait</html>"},
                                     {"204 No Content", ""},
                                     {"304 Not Modified", ""},
                                     {"403 Forbidden", "<html>No</html>"},
                                     {"200 OK", ""}}) {
    server.answer_next(status, body);
    EXPECT_THAT(data(unchecked), exits(1, std::string(status, 3)));
    EXPECT_TRUE(fs::is_empty(at("set"))) << status;
  }
  scratch.write("set/train.zip.partial", archive.substr(0, 100));
  server.answer_next("202 Accepted", "<html>Wait</html>");
  EXPECT_THAT(data(unchecked), exits(1, "HTTP status 202"));
  EXPECT_EQ(read_file(at("set/train.zip.partial")), archive.substr(0, 100));
}

TEST_F(Download, FollowsARedirectionAndCompletesAShortRange) {
  server.answer_next("302 Found\r\nConnection: close\r\nLocation: " + server.url("b"), "Moved");
  ASSERT_THAT(fetch(), exits(0));
  fs::remove_all(at("set"));
  scratch.write("set/train.zip.partial", archive.substr(0, 10));
  server.answer_next(
      "206 Partial Content\r\nContent-Range: bytes 10-19/" + std::to_string(archive.size()),
      archive.substr(10, 10));
  EXPECT_THAT(fetch(), exits(0));
  EXPECT_THAT(server.offsets(), ElementsAre(0, 0, 10, 20));
}

TEST_F(Download, ChecksACompletePartialFileAndDoesNotFetchIt) {
  const std::size_t size = archive.size();
  scratch.write("set/train.zip.partial", archive);
  server.answer_next("416 Range Not Satisfiable", "");
  EXPECT_THAT(fetch(), exits(0, "the checksum is right"));
  scratch.write("unchecked/train.zip.partial", archive);
  EXPECT_THAT(data({"download", server.url("train.zip"), "unchecked"}), exits(0));
  EXPECT_EQ(read_file(at("unchecked/train.zip")), archive);
  EXPECT_THAT(server.offsets(), ElementsAre(size, size));

  fs::remove_all(at("set"));
  scratch.write("set/train.zip.partial", std::string(size, 'x'));
  EXPECT_THAT(fetch(), exits(0));
  EXPECT_THAT(server.offsets(), ElementsAre(size, size, size, 0));
}

TEST_F(Download, TrustsTheCertificatesThatTheEnvironmentNames) {
  const Server secure(archive, at("ours.pem"));
  const auto fetch_with = [&](const std::string& setting) {
    fs::remove_all(at("set"));
    return run("/usr/bin/env",
               {"-u", "CURL_CA_BUNDLE", "-u", "SSL_CERT_FILE", setting, programs_dir() / "snn-data",
                "download", secure.url("a.zip"), "set"});
  };
  EXPECT_THAT(fetch_with("CURL_CA_BUNDLE="), exits(1, "can name a file of certificates"));
  EXPECT_THAT(fetch_with("CURL_CA_BUNDLE=ours.pem"), exits(0));
  EXPECT_THAT(fetch_with("SSL_CERT_FILE=ours.pem"), exits(0));
}

TEST_F(Download, FindsTheCertificatesOfAnotherDistribution) {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) unsetenv(variable);
  const fs::path built_in = at("of-the-build-machine.crt");
  for (const std::string place : {"etc/ssl/cert.pem", "etc/ssl/ca-bundle.pem",
                                  "etc/pki/tls/certs/ca-bundle.crt", "of-the-build-machine.crt"}) {
    scratch.write(place, "certificates");
    EXPECT_EQ(certificate_file(built_in, scratch.path()), at(place));
  }
}

TEST(PublicSets, HaveTheAddressesAndChecksumsThatOtherToolsUse) {
  EXPECT_EQ(public_set("cifar10-dvs").files[0].url,
            "https://ndownloader.figshare.com/files/38023437");
  EXPECT_EQ(public_set("dvs-gesture").files[0].url,
            "https://ndownloader.figshare.com/files/38022171");
  EXPECT_EQ(public_set("ncars").files[0].md5, "553ce464d6e5e617b3c21ce27c19368e");
}

TEST_F(Download, RefusesAWrongChecksum) {
  const Arguments nmnist{"download", "N-MNIST", "set", "--mirror", server.url("")};
  EXPECT_THAT(data(nmnist), exits(1, "not 20959b8e626244a1b502305a9e6e2031"));
  EXPECT_TRUE(fs::is_empty(at("set")));
  scratch.write("set/train.zip", "mine");
  EXPECT_THAT(data(nmnist), exits(2, "Move it away"));
  EXPECT_EQ(read_file(at("set/train.zip")), "mine");
}

TEST_F(Download, SaysWhereToPutTheFilesWhenOffline) {
  server.go_offline();
  const Outcome outcome = data({"download", "shd", "set", "--mirror", server.url("")});
  EXPECT_THAT(outcome, exits(1, "put them in set"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("shd_train.h5.zip"), HasSubstr("shd_test.h5.zip")));
}

TEST_F(Download, UnpacksNothingOfAnUnsafeArchive) {
  const Server other(read_file(fixture("unsound/escapes.zip")));
  EXPECT_THAT(data({"download", other.url("a.zip"), "set"}), exits(2, "outside the folder"));
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(at("set")), {}),
              ElementsAre(at("set/a.zip")));
}

}  // namespace
}  // namespace snn::test::data_test
