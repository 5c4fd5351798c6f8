#include "test/support/task.hpp"

#include <unistd.h>

#include <fstream>
#include <string>
#include <utility>

#include "test/support/timing.hpp"

namespace test {
namespace {

bool asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.find(") S ") != std::string::npos;
}

}  // namespace

Task::Task(std::function<void()> body) : body_(std::move(body)) {
  expect(pthread_create(&thread_, nullptr, run, this) == 0, "a thread starts");
}

Task::~Task() {
  if (!joined_) pthread_join(thread_, nullptr);
}

void* Task::run(void* self) {
  auto& task = *static_cast<Task*>(self);
  task.id_ = gettid();
  try {
    task.body_();
  } catch (const std::exception&) {  // Not `...`: cancellation must unwind through here.
    task.error_ = std::current_exception();
  }
  task.finished_ = true;
  return nullptr;
}

void Task::join() {
  joined_ = true;
  pthread_join(thread_, nullptr);
  if (error_) std::rethrow_exception(error_);
}

void Task::await_sleep() const {
  // One sighting could be a contended lock on the way to the wait.
  constexpr int kSightings = 8;
  int sightings = 0;
  eventually([&] {
    expect(!finished_, "the thread blocks");
    sightings = asleep(id_) ? sightings + 1 : 0;
    return sightings == kSightings;
  });
}

void while_disturbed(const std::function<void(int)>& disturb, const std::function<void()>& work) {
  Task worker(work);
  for (int turn = 0; !worker.finished(); ++turn) {
    disturb(turn);
    sleep_for(50);
  }
  worker.join();
}

}  // namespace test
