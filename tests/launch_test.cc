// The workers file, and a learner's place.
#include "launch/ranks.h"
#include "launch/workers_file.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

std::string Summary(const std::string& text) {
  const WorkersFile file = Must(ParseWorkersFile(text, "w.csv"));
  std::string summary;
  for (const auto* rows : {&file.learners, &file.actors}) {
    for (const WorkerRow& row : *rows) {
      absl::StrAppend(&summary, row.login.host, ":", row.port, " [", row.gpus.value_or("any"), "] ",
                      row.login.password, "/");
    }
  }
  return summary;
}

TEST(WorkersFileTest, MeansTheSameHoweverItWasSaved) {
  const std::string plain =
      "job,ip,tf_port,cuda_visible_devices,ssh_password\nlearner,a,8000,\"0,1\",\nactor,b,,-1,"
      "\"p\"\";, \"";
  std::string utf16 = "\xFF\xFE";
  std::string big_endian = "\xFE\xFF";
  for (const char c : plain) {
    utf16 += {c, '\0'};
    big_endian += {'\0', c};
  }
  const std::string excel =
      "\xEF\xBB\xBFJob;IP;TF Port;CUDA_VISIBLE_DEVICES;ssh_password\r\n"
      "Learner;A;8000;0,1\r\nACTOR;b;;-1;\"p\"\";, \"\r\n";
  const std::string tabs =
      "Our \"big cluster\t\t\r\t\t\r ip \tjob\tssh_password\ttf_port\tcuda_visible_devices\r"
      "b\tactor\t\"p\"\";, \"\t\t-1.0\r\r a\tlearner\t\t8000.0\t0, 1\r";
  const std::string untidy =
      "sep=,\n,\"job\", \"ip\" ,tf_port,cuda_visible_devices,ssh_password,notes,,\n# spare\n,,,\n"
      "0,learner,a\xC2\xA0,8000,\"0,1\",,\"two\nlines\"\n1,actor,b,,-1,\"p\"\";, \",,,\n";
  for (const std::string& text : {plain, utf16, big_endian, excel, tabs, untidy}) {
    EXPECT_EQ(Summary(text), "a:8000 [0,1] /b:0 [] p\";, /") << text;
  }
}

TEST(WorkersFileTest, APasswordKeepsEveryCharacter) {
  for (const auto& [cell, password] :
       std::map<std::string, std::string>{{R"(a\n"b"" #c)", R"(a\n"b"" #c)"},
                                          {" \u00A0é \u00A0€\u200B\t", "é \u00A0€"},
                                          {"\"\"\" é\r\n\\\" ", "\" é\n\\"}}) {
    EXPECT_EQ(Summary("job,ip,ssh_password\nlearner,a\nactor,b," + cell),
              "a:0 [any] /b:0 [any] " + password + "/");
  }
}

TEST(WorkersFileTest, AWrongOneGetsItsLineAndCause) {
  for (const auto& [text, error] : std::map<std::string, std::string>{
           {"", "w.csv:1: no row names the columns"},
           {std::string("PK\3\4\0", 5), "save the sheet as CSV"},
           {"title\njob,host\n", "w.csv:2: there is no column called ip"},
           {"job,ip,cuda_visible_device\n", "did you mean cuda_visible_devices?"},
           {"job,ip,username\n", "did you mean ssh_username?"},
           {"job,ip,IP\n", "two columns are called ip"},
           {"job,ip\r\n\r\nlerner,a\r\n", "w.csv:3: job must be learner or actor, not 'lerner'"},
           {"job,ip\nactor,-oProxyCommand=x", "w.csv:2: ip must be a host's name"},
           {"job,ip\nactor", "but it is empty"},
           {"job,ip,tf_port\nactor,a,70000", "tf_port must be a port"},
           {"job,ip,cuda_visible_devices\nlearner,a,0,1", "put a value like 0,1 in quotes"},
           {"job,ip,cuda_visible_devices,ssh_port\nlearner,a,0,1,", "like 0,1 in quotes"},
           {"job,ip,tf_port\nlearner,a,1\nlearner,a,1",
            "w.csv:3: the learner of line 2 has the same"},
           {"job,ip\nactor,\"a\n\n", "w.csv:2: a quote is not closed"},
           {"job,ip\nactor,\"a\" b", "w.csv:2: there is more text after a closing quote"},
           {"job,ip,notes\r\nactor,a,\"1\r\n2\r3\"\r\n# 4\nactor", "w.csv:6: ip must be"},
           {"job,ip\nactor,a", "no row has the job learner"},
           {"job,ip\nlearner,a", "each learner needs an actor"},
           {"job,ip\n" + std::string(20000, ','), "more than 16384 columns"}}) {
    EXPECT_THAT(ErrorOf(ParseWorkersFile(text, "w.csv")), IsBadInput(error));
  }
  EXPECT_THAT(ErrorOf(ParseWorkersFile("job,ip,ssh_port,ssh_password\nactor,a,secret", "w.csv")),
              testing::AllOf(HasSubstr("ssh_port must"), testing::Not(HasSubstr("secret"))));
}

absl::StatusOr<Place> PlaceWith(const std::map<std::string, std::string>& set, int task = -1) {
  return FindPlace(4, task, std::nullopt, [&](const std::string& name) {
    return set.contains(name) ? std::optional(set.at(name)) : std::nullopt;
  });
}

TEST(RanksTest, ComeFromEachLauncher) {
  const auto facts = [](const absl::StatusOr<Place>& found) {
    const Place place = Must(found);
    return std::tuple(place.group.rank, place.group.local_rank, place.group.local_size,
                      place.starts_others);
  };
  EXPECT_THAT(
      facts(PlaceWith(
          {{"RANK", "3"}, {"WORLD_SIZE", "4"}, {"LOCAL_RANK", "1"}, {"LOCAL_WORLD_SIZE", "2"}}, 0)),
      FieldsAre(3, 1, 2, false));
  EXPECT_THAT(
      facts(PlaceWith(
          {{"OMPI_COMM_WORLD_RANK", "2"}, {"OMPI_COMM_WORLD_SIZE", "4"}, {"SLURM_PROCID", "0"}})),
      FieldsAre(2, 0, 0, false));
  EXPECT_THAT(facts(PlaceWith({{"SLURM_PROCID", "1"},
                               {"SLURM_STEP_NUM_TASKS", "4"},
                               {"SLURM_LOCALID", "1"},
                               {"SLURM_STEP_NUM_NODES", "2"}})),
              FieldsAre(1, 1, 2, false));
  EXPECT_THAT(facts(PlaceWith({{"JOB_COMPLETION_INDEX", "3"}}, 3)), FieldsAre(3, 0, 0, false));
  EXPECT_THAT(facts(PlaceWith({{"SLURM_PROCID", "0"}})), FieldsAre(0, 0, 4, true))
      << "a batch script";
  EXPECT_THAT(ErrorOf(PlaceWith({{"RANK", "0"}, {"WORLD_SIZE", "8"}})),
              IsBadInput("$WORLD_SIZE is 8"));
  EXPECT_THAT(ErrorOf(PlaceWith({{"JOB_COMPLETION_INDEX", "4"}})),
              IsBadInput("but --num_learners=4"));
}

TEST(RanksTest, ASingleGpuIsSharedOnlyIfSlurmDealtItOut) {
  Place place = {{.rank = 1, .size = 2, .local_rank = 1}};
  EXPECT_EQ(Must(ChooseGpu(place, 2)), 1);
  EXPECT_THAT(ErrorOf(ChooseGpu(place, 1)), IsBadInput("needs a GPU of its own"));
  place.scheduled = true;
  EXPECT_EQ(Must(ChooseGpu(place, 1)), 0);
}

TEST(RendezvousTest, LoopbackIsRefusedAcrossMachines) {
  const auto always = [](const char* address) {
    return [address](const std::string&) { return std::optional<std::string>(address); };
  };
  const Resolver debian = {always("127.0.1.1"), always("10.0.0.7"), always("10.0.0.8")};
  GroupOptions options = {.size = 2, .local_size = 1, .rendezvous = {"node1", 29500}};
  EXPECT_THAT(ErrorOf(ChooseOwnAddress(options, debian)), IsBadInput("--sync_interface"));
  options.rank = 1;
  EXPECT_EQ(Must(ChooseOwnAddress(options, debian)), "10.0.0.8");
  options.interface = "eth1";
  EXPECT_EQ(Must(ChooseOwnAddress(options, debian)), "10.0.0.7");
  EXPECT_EQ(ChooseMeetingAddress(options, "10.0.0.7", debian), "10.0.0.7");
  EXPECT_EQ(ChooseMeetingAddress(options, "10.0.0.7", {always("10.9.0.1")}), "10.9.0.1");
}

}  // namespace
}  // namespace springbok
