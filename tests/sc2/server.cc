// A stand-in for SC2_x64, started with the same arguments. Like the game, it first answers 404,
// takes one client at a time, and hangs up on a message that is not a request.
#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <csignal>
#include <cstdio>
#include <thread>

#include "tests/sc2/referee.h"

namespace stand_in {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;

void Converse(Tcp::socket socket, bool ready, Referee& referee) try {
  socket.set_option(Tcp::no_delay(true));
  beast::flat_buffer buffer;
  beast::http::request<beast::http::empty_body> upgrade;
  beast::http::read(socket, buffer, upgrade);
  if (!ready || upgrade.target() != "/sc2api") {
    asio::write(socket,
                asio::buffer(std::string("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")));
    return;
  }
  beast::websocket::stream<Tcp::socket, false> stream(std::move(socket));
  stream.accept(upgrade);
  stream.binary(true);
  stream.auto_fragment(false);
  for (bool hung = false;;) {
    buffer.clear();
    stream.read(buffer);
    api::Request request;
    if (!request.ParseFromArray(buffer.data().data(), static_cast<int>(buffer.size()))) {
      return referee.Note("refused a frame");
    }
    const std::optional<std::string> reply = hung ? std::nullopt : referee.Answer(request);
    hung = !reply;
    if (reply) stream.write(asio::buffer(*reply));
  }
} catch (const beast::system_error&) {
  referee.Note("disconnected");
}

int Serve(std::map<std::string, std::string> options) try {
  const std::filesystem::path data =
      options.contains("-dataDir")
          ? std::filesystem::path(options["-dataDir"])
          : std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../..";
  Referee referee(std::filesystem::weakly_canonical(data) / "maps");
  asio::io_context context;
  Tcp::acceptor acceptor(context, {asio::ip::make_address(options.at("-listen")),
                                   static_cast<uint16_t>(std::stoi(options.at("-port")))});
  const std::chrono::milliseconds delay(std::getenv("STAND_IN_PROMPT") == nullptr ? 150 : 0);
  const auto ready_at = std::chrono::steady_clock::now() + delay;
  std::puts("Listening");
  std::fflush(stdout);
  for (std::atomic<bool> busy = false;;) {
    Tcp::socket socket = acceptor.accept();
    if (busy.exchange(true)) continue;
    std::thread([&, socket = std::move(socket)]() mutable {
      Converse(std::move(socket), std::chrono::steady_clock::now() > ready_at, referee);
      busy = false;
    }).detach();
  }
} catch (const std::exception& error) {
  std::printf("Cannot start: %s\n", error.what());
  return 1;
}

}  // namespace
}  // namespace stand_in

int main(int argc, char** argv) {
  if (std::getenv("STAND_IN_STUBBORN") != nullptr) std::signal(SIGTERM, SIG_IGN);
  std::map<std::string, std::string> options;
  for (int i = 1; i + 1 < argc; ++i) options[argv[i]] = argv[i + 1];
  return stand_in::Serve(options);
}
