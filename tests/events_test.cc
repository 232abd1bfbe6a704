// The event channel, and what a supervisor makes of a child's events and output.
#include "common/events.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

#include "absl/strings/str_split.h"
#include "common/random.h"
#include "launch/outbox.h"
#include "launch/supervisor.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

using Kind = Event::Kind;
using testing::ElementsAre;
using testing::HasSubstr;

std::string Unread(const Descriptor& from) {
  std::string bytes;
  std::array<char, 1 << 16> block;
  for (ssize_t count = 0; (count = read(from.get(), block.data(), block.size())) > 0;)
    bytes.append(block.data(), count);
  return bytes;
}

std::vector<Event> EventsIn(std::string_view lines) {
  std::vector<Event> events;
  for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
    events.push_back(DecodeEvent(line).value());
  return events;
}

// Whether `body` returns true in a forked process.
bool HoldsInFork(const std::function<bool()>& body) {
  std::fflush(nullptr);
  const pid_t pid = fork();
  if (pid == 0) _exit(body() ? 0 : 1);
  int status = -1;
  waitpid(pid, &status, 0);
  return status == 0;
}

bool HoldsWhenSupervised(const EventChannel& channel, const std::function<bool()>& body) {
  return HoldsInFork([&] {
    fcntl(dup2(channel.child_end.get(), 3), F_SETFD, 0);
    setenv(EventChannel::kVariable, "1", 1);
    AdoptEventChannel();
    return HasSupervisor() && body();
  });
}

TEST(EventTest, AnyTextStaysOneEvent) {
  Random random(1);
  for (int i = 0; i < 400; ++i) {
    Event event = {static_cast<Kind>(i % 8), i % 3 ? "" : "\n" + EncodeEvent({Kind::kError}),
                   i - 9};
    while (random.Next() % 20 != 0) event.text += static_cast<char>(random.Next());
    EXPECT_THAT(EventsIn(EncodeEvent(event)), ElementsAre(event));
  }
  for (const char* line : {"", "error 3 a", "springbok-event ", "springbok-event error",
                           "springbok-event odd 3 a", "springbok-event error x a"}) {
    EXPECT_FALSE(DecodeEvent(line)) << line;
  }
}

TEST(EventChannelTest, ASlowSupervisorBlocksNothingAndMissesNoError) {
  const EventChannel channel = Must(EventChannel::Make());
  const Event error = {Kind::kError, std::string(8000, '\xFF'), 3};
  EXPECT_TRUE(HoldsWhenSupervised(channel, [&] {
    while (SendEvent({Kind::kWarning, "again"})) {
    }
    return SendEvent({Kind::kDelivered}) && SendEvent(error);
  }));
  const std::vector<Event> events = EventsIn(Unread(channel.supervisor_end));
  ASSERT_GT(events.size(), 2);
  EXPECT_THAT(std::vector(events.end() - 3, events.end()),
              ElementsAre(Event{Kind::kWarning, "again"}, Event{Kind::kDelivered}, error));
}

TEST(EventChannelTest, AChildOutlivesItsSupervisorsEnd) {
  EventChannel channel = Must(EventChannel::Make());
  channel.supervisor_end = Descriptor();
  EXPECT_TRUE(HoldsWhenSupervised(channel, [] {
    std::signal(SIGPIPE, SIG_DFL);
    return !SendEvent({Kind::kError});
  }));
}

TEST(EventChannelTest, IsNotHandedOn) {
  const EventChannel channel = Must(EventChannel::Make());
  EXPECT_TRUE(HoldsWhenSupervised(channel, [] { return fcntl(3, F_GETFD) == FD_CLOEXEC; }));
  EXPECT_TRUE(HoldsWhenSupervised(channel, [] { return !std::getenv(EventChannel::kVariable); }));
  EXPECT_TRUE(HoldsWhenSupervised(channel, [] {
    return HoldsInFork([] { return !HasSupervisor() && fcntl(3, F_GETFD) < 0; });
  }));
}

TEST(OutboxTest, NeverBlocksAndSendsEventsAheadOfOutput) {
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  fcntl(reading.get(), F_SETFL, O_NONBLOCK);
  std::string printed;
  while (printed.size() < 3'000'000) printed += EncodeEvent({Kind::kError, "printed", 3});
  Outbox outbox;
  outbox.Add({Kind::kOutput, printed});
  outbox.Send(writing.get());
  EXPECT_TRUE(outbox.full());
  outbox.Add({Kind::kClosing});
  std::string sent;
  while (!outbox.empty()) {
    outbox.Send(writing.get());
    sent += Unread(reading);
  }
  std::string output;
  std::vector<size_t> events_at;
  for (const Event& event : EventsIn(sent)) {
    if (event.kind != Kind::kOutput) events_at.push_back(output.size());
    output += event.text;
  }
  EXPECT_TRUE(output == printed);
  EXPECT_THAT(events_at, ElementsAre(testing::Lt(printed.size() / 2)));
}

// A shell script, with `argument` as $1.
Child Script(const std::string& script, const std::string& argument = "") {
  return {"the child", {"/bin/sh", {"sh", "-c", script, "sh", argument}}};
}

// A script that sends an error, and exits with 1 once `file` exists.
Child Failing(const absl::Status& error, const std::string& file = "/") {
  return Script("printf %s \"$1\" >&3; until [ -e '" + file + "' ]; do sleep 0.01; done; exit 1",
                EncodeEvent({Kind::kError, std::string(error.message()), error.raw_code()}));
}

void Nap() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

TEST(ChildTest, OutputIsPassedOnAndDecidesNothing) {
  const std::string text = EncodeEvent({Kind::kError, "bad", 3}) + EncodeEvent({Kind::kDelivered}) +
                           "\nspringbok: no newline";
  Child child = Script("printf %s \"$1\"; printf %s \"$1\" >&2; exit 2", text);
  std::string output;
  child.set_listener([&](const Event& event) { output += event.text; });
  Must(child.Start());
  while (!child.Poll()) Nap();
  EXPECT_EQ(output, text + text + "\n");
  EXPECT_FALSE(child.delivered());
  EXPECT_THAT(ErrorOf(child.ErrorOf(2)),
              testing::MatchesRegex("INTERNAL: the child exited with status 2 after: .*newline"));
}

TEST(ChildTest, AnUnfinishedLineIsShownWhileTheChildRuns) {
  Child child = Script("printf ...; exec sleep 100");
  std::string output;
  child.set_listener([&](const Event& event) { output += event.text; });
  Must(child.Start());
  for (; output.empty(); Nap()) ASSERT_FALSE(child.Poll());
  EXPECT_EQ(output, "...\n");
}

TEST(LearnersTest, TheLostLearnersErrorWinsByItsCode) {
  for (const auto& [first, expected] :
       {std::pair(absl::UnavailableError("gone"), "the cause"),
        std::pair(Failure("it says another learner"), "it says another learner")}) {
    const ScratchFolder folder = TemporaryFolder();
    Learners learners;
    Must(learners.Add(Failing(first)));
    Must(learners.Add(Failing(BadInput("the cause"), folder.path() / "go")));
    while (learners.Poll().ok()) Nap();
    Must(WriteFileAtomically(folder.path() / "go", ""));
    EXPECT_EQ(learners.Await(100).message(), expected);
  }
}

// The result of the first ScheduleRestart that fails, or of the `most`th.
absl::Status Restart(SupervisedActor& actor, int most) {
  for (int deaths = 0; deaths < most; ++deaths) {
    Must(actor.child().Start());
    std::optional<int> exit_status;
    while (!(exit_status = actor.child().Poll())) Nap();
    SB_RETURN_IF_ERROR(actor.ScheduleRestart(*exit_status));
  }
  return absl::OkStatus();
}

TEST(SupervisedActorTest, DeathsAreComparedByTheirErrorsAndNotByQuotedOutput) {
  // Each life delivers, and then fails with `message` and one more x than the life before.
  const auto lives = [](const std::string& message) {
    const ScratchFolder folder = TemporaryFolder();
    std::string events = EncodeEvent({Kind::kDelivered}) + EncodeEvent({Kind::kError, message, 14});
    events.pop_back();
    SupervisedActor actor(
        Script("cd '" + folder.path().string() +
                   R"sh('; printf x >>x; printf '%s\n' "$1$(cat x)" >&3; exit 1)sh",
               events));
    return ErrorOf(Restart(actor, 6));
  };
  EXPECT_EQ(lives("the environment raised "), "OK");
  EXPECT_THAT(lives("Python " + DescribeExit(139, "x")),
              HasSubstr("died 5 times in a row: Python"));
}

TEST(ProcessLifeTest, AChildOutlivesTheThreadThatStartedIt) {
  // In a fork, so that this process gets no thread that a later fork would lack.
  EXPECT_TRUE(HoldsInFork([] {
    std::unique_ptr<Process> process;
    pid_t thread = 0;
    std::thread([&] {
      thread = std::stoi(fs::read_symlink("/proc/thread-self").filename());
      process =
          Must(Process::Start({"/bin/sh", {"sh", "-c", "echo up; read a; exit 7"}, {}, true}));
      while (process->TakeOutput().empty()) Nap();
    }).join();
    while (fs::exists(absl::StrCat("/proc/self/task/", thread))) Nap();
    process->CloseInput();
    while (!process->Poll()) Nap();
    const bool lived = process->Poll() == 7;
    process.reset();
    return lived;
  }));
}

TEST(ProcessLifeTest, AChildOfAnyThreadDiesWithAKilledParent) {
  const ScratchFolder folder = TemporaryFolder();
  std::array<int, 2> ends = {};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor reading(ends[0]);
  HoldsInFork([&] {
    setenv("TMPDIR", folder.path().c_str(), 1);
    std::thread([&] {
      const auto process = Must(Process::Start(
          {.program = "/bin/sh",
           .arguments =
               {"sh", "-c",
                "printf a >&3; echo up; for i in $(seq 600); do sleep 0.1; done; printf b >&3"},
           .channel = ends[1]}));
      while (process->TakeOutput().empty()) Nap();
      kill(getpid(), SIGKILL);
    }).join();
    return true;
  });
  close(ends[1]);
  EXPECT_EQ(Unread(reading), "a");
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(ProcessTest, NoLibrarysForkHandlerRunsInAChild) {
  static bool crashes = false;
  pthread_atfork(nullptr, nullptr, [] {
    if (crashes) _exit(99);
  });
  crashes = true;
  const absl::StatusOr<std::string> printed = RunToEnd({"/bin/echo", {"echo", "alive"}});
  crashes = false;
  EXPECT_EQ(Must(printed), "alive\n");
}
#endif

}  // namespace
}  // namespace springbok
