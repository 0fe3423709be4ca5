// With LD_PRELOAD, drops the percentage PACKET_LOSS of the UDP packets that a process sends.

#include <dlfcn.h>
#include <sys/socket.h>

#include <cstdlib>
#include <random>

static bool is_dropped() {
  static const double share = std::atof(std::getenv("PACKET_LOSS")) / 100;
  thread_local std::mt19937 generator{std::random_device{}()};
  return std::bernoulli_distribution(share)(generator);
}

extern "C" ssize_t sendto(int socket, const void *data, size_t size, int flags,
                          const sockaddr *address, socklen_t address_size) {
  static const auto send_packet = reinterpret_cast<decltype(&sendto)>(dlsym(RTLD_NEXT, "sendto"));
  if (address && is_dropped()) return size;
  return send_packet(socket, data, size, flags, address, address_size);
}

extern "C" ssize_t sendmsg(int socket, const msghdr *message, int flags) {
  static const auto send_packet = reinterpret_cast<decltype(&sendmsg)>(dlsym(RTLD_NEXT, "sendmsg"));
  if (!message->msg_name || !is_dropped()) {
    return send_packet(socket, message, flags);
  }
  ssize_t size = 0;
  for (size_t index = 0; index < message->msg_iovlen; ++index) size += message->msg_iov[index].iov_len;
  return size;
}
