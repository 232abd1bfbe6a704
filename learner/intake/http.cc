#include "learner/intake/http.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"

namespace springbok {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr int kMaxConnections = 32;
constexpr std::chrono::seconds kPatience{5};

std::string Prometheus(const std::string& status) {
  const std::set<std::string> totals = {"frames",  "steps",         "updates",        "episodes",
                                        "refused", "stale_unrolls", "skipped_updates"};
  std::string text;
  const nlohmann::json fields = nlohmann::json::parse(status);
  for (const auto& [field, value] : fields.items()) {
    if (!value.is_number()) continue;
    std::string name = "springbok_" + field + (totals.contains(field) ? "_total" : "");
    std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '_');
    absl::StrAppend(&text, "# TYPE ", name, totals.contains(field) ? " counter\n" : " gauge\n",
                    name, " ", value.dump(), "\n");
  }
  return text;
}

http::response<http::string_body> ResponseTo(std::string_view target, const Monitor& monitor) {
  target = target.substr(0, target.find('?'));
  http::response<http::string_body> response(http::status::ok, 11);
  response.set(http::field::content_type,
               target == "/status" ? "application/json" : "text/plain; version=0.0.4");
  if (target == "/healthz" || target == "/readyz") {
    const bool well = !monitor.hung() && (target == "/healthz" || monitor.training());
    response.body() = well ? "ok\n" : monitor.training() ? "hung\n" : "starting\n";
    if (!well) response.result(http::status::service_unavailable);
  } else if (target == "/metrics" || target == "/status") {
    response.body() = target == "/status" ? monitor.status() : Prometheus(monitor.status());
  } else {
    response.result(http::status::not_found);
    response.body() = "there are /healthz, /readyz, /metrics and /status\n";
  }
  response.keep_alive(false);
  response.prepare_payload();
  return response;
}

class Server final : public HttpServer {
 public:
  Server(Listener listener, bool ipv6, const Monitor& monitor)
      : monitor_(monitor),
        port_(listener.port),
        acceptor_(context_, ipv6 ? Tcp::v6() : Tcp::v4(), listener.socket.get()) {
    listener.socket.Release();
    Accept();
    thread_ = std::thread([this] {
      while (!RunUntilStopped()) {
      }
    });
  }
  ~Server() override {
    context_.stop();
    thread_.join();
  }

  int port() const override { return port_; }

 private:
  struct Call {
    boost::beast::tcp_stream stream;
    std::shared_ptr<int> counted;
    boost::beast::flat_static_buffer<8192> buffer;
    http::request<http::empty_body> request;
    http::response<http::string_body> response;
  };

  // A request that fails, as for lack of memory, does not end the process.
  bool RunUntilStopped() try {
    context_.run();
    return true;
  } catch (const std::exception&) {
    return false;
  }

  void Accept() {
    acceptor_.async_accept([this](const error_code& error, Tcp::socket socket) {
      if (!error && connections_.use_count() <= kMaxConnections) {
        Serve(std::make_shared<Call>(boost::beast::tcp_stream(std::move(socket)), connections_));
      }
      Accept();
    });
  }

  void Serve(const std::shared_ptr<Call>& call) {
    call->stream.expires_after(kPatience);
    http::async_read(
        call->stream, call->buffer, call->request, [this, call](const error_code& error, size_t) {
          if (error) return;
          call->response = ResponseTo(call->request.target(), monitor_);
          http::async_write(call->stream, call->response, [call](const error_code&, size_t) {});
        });
  }

  const Monitor& monitor_;
  int port_;
  std::shared_ptr<int> connections_ =
      std::make_shared<int>();  // Each open connection holds a reference.
  asio::io_context context_{1};
  Tcp::acceptor acceptor_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const HostPort& address,
                                                              const Monitor& monitor) {
  absl::StatusOr<Listener> listener = ListenOn(address);
  if (!listener.ok()) {
    return BadInput("cannot listen on --http_address=", address.ToString(), ": ",
                    listener.status().message());
  }
  return std::make_unique<Server>(*std::move(listener), address.host.find(':') != std::string::npos,
                                  monitor);
}

}  // namespace springbok
