#include "dapltest/control.hpp"

#include <unistd.h>

#include <cstring>

namespace dapltest {
namespace {

constexpr uint32_t kMessagesEachWay = 2;

}  // namespace

Control::Control(const Context& context)
    : patience_(context.patience),
      pz_(context.adapter.make_pz()),
      outgoing_(context.adapter, pz_, {sizeof(Message)}, kLocalAccess),
      incoming_(context.adapter, pz_, {sizeof(Message), kMessagesEachWay}, kLocalAccess),
      endpoint_(context, pz_, ep_attributes(context.adapter, kMessagesEachWay, kMessagesEachWay)) {}

void Control::post_receives() {
  for (size_t index = 0; index < kMessagesEachWay; ++index) {
    endpoint_.post_receive(incoming_.segments().subspan(index, 1), index);
  }
}

void Control::connect(const Destination& server) {
  constexpr int kRetries = 8;
  DAT_EVENT_NUMBER outcome = endpoint_.try_connect(server);
  for (int retry = 0; retry < kRetries && outcome == DAT_CONNECTION_EVENT_PEER_REJECTED; ++retry) {
    say("Dapltest: the server is busy: trying again");
    sleep(1);
    endpoint_.reset();
    outcome = endpoint_.try_connect(server);
  }
  check_established(outcome, server);
  post_receives();  // In time, since the server only ever answers.
}

void Control::accept(CrHandle request) {
  post_receives();
  endpoint_.accept(std::move(request));
}

void Control::send(const char* what, const Message& message) {
  std::memcpy(outgoing_.bytes().data(), message.data(), message.size());
  endpoint_.send(what, outgoing_.segments());
}

Message Control::receive(const char* what, Seconds limit) {
  DAT_EVENT event;
  patience_.until(
      what, [&] { return endpoint_.receives().next_within_slice(event); }, limit);
  endpoint_.check_completion(event, what, received_, sizeof(Message));

  Message message;
  std::memcpy(message.data(), Buffer::bytes_of(incoming_.segments()[received_++]).data(),
              message.size());
  return message;
}

}  // namespace dapltest
