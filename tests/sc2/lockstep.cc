#include "tests/sc2/lockstep.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <thread>

namespace stand_in {

struct Lockstep::Connection {
  boost::asio::io_context context;
  boost::asio::ip::tcp::socket socket{context};
};

Lockstep::Lockstep() : connection_(std::make_unique<Connection>()) {}

Lockstep::~Lockstep() = default;

std::unique_ptr<Lockstep> Lockstep::Meet(bool hosting, int port) {
  using boost::asio::ip::tcp;
  std::unique_ptr<Lockstep> link(new Lockstep());
  tcp::socket& socket = link->connection_->socket;
  const tcp::endpoint place(boost::asio::ip::address_v4::loopback(), port);
  std::optional<tcp::acceptor> acceptor;
  if (hosting) acceptor.emplace(link->connection_->context, place).non_blocking(true);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (std::chrono::steady_clock::now() < deadline) {
    boost::system::error_code error;
    error = acceptor ? acceptor->accept(socket, error) : socket.connect(place, error);
    if (!error) {
      socket.set_option(tcp::no_delay(true));
      return link;
    }
    socket.close();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return nullptr;
}

std::optional<std::string> Lockstep::Exchange(const std::string& own) try {
  auto& socket = connection_->socket;
  size_t size = own.size();
  boost::asio::write(
      socket, boost::asio::buffer(std::string(reinterpret_cast<char*>(&size), sizeof size) + own));
  boost::asio::read(socket, boost::asio::buffer(&size, sizeof size));
  std::string theirs(size, '\0');
  boost::asio::read(socket, boost::asio::buffer(theirs));
  return theirs;
} catch (const boost::system::system_error&) {
  return std::nullopt;
}

}  // namespace stand_in
