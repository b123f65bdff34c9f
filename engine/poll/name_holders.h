#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace rdmascope::poll {

/// Which device last published under each stream name. Totals follow a device through a rename, but readers follow
/// names. Any thread may use it.
class NameHolders {
 public:
  /// Stands for one device, by its address.
  using Token = std::shared_ptr<const char>;

  [[nodiscard]] bool held_by_another(const std::string& name, const Token& device) const {
    const std::scoped_lock lock(mutex_);
    const auto found = holders_.find(name);
    return found != holders_.end() && found->second != device;
  }

  void hold(const std::string& name, Token device) {
    const std::scoped_lock lock(mutex_);
    holders_[name] = std::move(device);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Token> holders_;
};

}  // namespace rdmascope::poll
