// A client: agrees on a test with the server, runs it, and hears the server's verdict.

#include "dapltest/control.hpp"
#include "dapltest/run.hpp"
#include "dapltest/sides.hpp"

namespace dapltest {
namespace {

class Client {
 public:
  explicit Client(const Options& options)
      : options_(options),
        adapter_(options.adapter),
        server_(adapter_, options.server, options.qualifier, options.qos),
        patience_(Seconds(options.wait_seconds)),
        control_({adapter_, patience_}) {
    adapter_.trace_limits();
  }

  void run(const QuitTest& quit) {
    propose(quit);
    control_.disconnect();
  }

  void run(const auto& test) {
    // Its own patience: a cancelled test still waits for the verdict.
    Patience patience(patience_.limit());
    auto side = make_client_side({adapter_, patience}, test);
    const Answer answer = propose(side->request());
    if (!answer.extended) control_.disconnect();

    std::string statistics;
    try {
      statistics = side->run(server_.at(answer.first_qualifier), answer.extended);
    } catch (const Failure&) {
      side.reset();  // Ends its connections, so that the server finishes too.
      if (answer.extended) print_server_failure();
      throw;
    }
    if (answer.extended) {
      const Answer verdict = decode_answer(control_.receive("the server's verdict"));
      if (verdict.failed) throw Failure("on the server: " + verdict.remark);
      if (!verdict.remark.empty()) statistics += "\n" + verdict.remark;
      control_.disconnect();
    }
    say(statistics);
  }

 private:
  Answer propose(const Request& request) {
    trace("Dapltest: " + describe(request));
    control_.connect(server_);
    control_.send("the hello", encode_hello(request));
    control_.send("the command", encode_command(request, options_));
    Answer answer = decode_answer(control_.receive("the server's answer"));
    if (answer.failed) throw Failure("the server refused the test: " + answer.remark);
    return answer;
  }

  /// What we saw may be only the effect of what went wrong there.
  void print_server_failure() {
    try {
      const Answer verdict = decode_answer(control_.receive("the server's verdict", Seconds(2)));
      if (verdict.failed) say("Dapltest: on the server: " + verdict.remark);
    } catch (const Failure& failure) {
      trace(failure.what());
    }
  }

  const Options& options_;
  const Adapter adapter_;
  const Destination server_;
  Patience patience_;
  Control control_;
};

}  // namespace

void run(const Options& options, const Request& request) {
  Client client(options);
  std::visit([&](const auto& test) { client.run(test); }, request);
}

}  // namespace dapltest
