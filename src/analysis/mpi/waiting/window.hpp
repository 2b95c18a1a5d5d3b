// The containers of the passes: a queue whose items keep their numbers, a list that is cheap to change near its ends, a
// pool of items that are shared by count, and a sorted list.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace parscope::analysis {

template <class T>
class Window {
public:
    uint64_t begin() const { return begin_; }
    uint64_t end() const { return end_; }
    uint64_t size() const { return end_ - begin_; }
    bool holds(uint64_t number) const { return number - begin_ < size(); }

    T& operator[](uint64_t number) { return items_[number & mask_]; }
    const T& operator[](uint64_t number) const { return items_[number & mask_]; }
    const T& back() const { return (*this)[end_ - 1]; }

    // It holds what its place last held.
    T& push() {
        if (size() == mask_ + 1) [[unlikely]]
            grow();
        return (*this)[end_++];
    }

    void push(const T& item) { push() = item; }

    // The oldest item makes room, if there are so many.
    void push(const T& item, size_t capacity) {
        if (size() == capacity) pop();
        push(item);
    }

    void pop() { begin_++; }

    // After it has held many, it goes round in less of its memory again, which then stays in the processor's cache.
    void shrink() {
        constexpr uint64_t few = 4096;
        while (mask_ + 1 > few && 8 * size() < mask_) move_to(mask_ / 2);
    }

    // The last that passes a test which the earlier ones pass too, or else the first. It is seldom far back.
    template <class Test>
    uint64_t last_where(Test test) const {
        uint64_t high = end_;
        uint64_t low = high - 1;
        for (uint64_t step = 1; low != begin_ && !test((*this)[low]); step *= 2) {
            high = low;
            low -= std::min(step, low - begin_);
        }
        while (high - low > 1) {
            const uint64_t middle = low + (high - low) / 2;
            (test((*this)[middle]) ? low : high) = middle;
        }
        return low;
    }

private:
    [[gnu::noinline]] void grow() {
        const uint64_t places = std::max<uint64_t>(2 * (mask_ + 1), 8);
        if (places > items_.size()) items_.resize(places);
        move_to(places - 1);
    }

    // Twice or half as many places, so that an item's new one is its own or free.
    [[gnu::noinline]] void move_to(uint64_t mask) {
        for (uint64_t number = begin_; number < end_; number++)
            if ((number & mask) != (number & mask_)) items_[number & mask] = items_[number & mask_];
        mask_ = mask;
    }

    std::vector<T> items_;
    uint64_t mask_ = UINT64_MAX;  // one less than the places in use
    uint64_t begin_ = 0;
    uint64_t end_ = 0;
};

// Unlike a deque, it takes no memory while it is empty.
template <class T>
class Backlog {
public:
    using Place = typename std::vector<T>::iterator;

    Place begin() { return items_.begin() + gone_; }
    Place end() { return items_.end(); }
    bool empty() const { return gone_ == std::ssize(items_); }
    Place insert(Place place, const T& item) { return items_.insert(place, item); }

    void erase(Place place) {
        if (end() - place <= place - begin()) {
            items_.erase(place);
            return;
        }
        std::move_backward(begin(), place, place + 1);
        if (2 * ++gone_ >= std::ssize(items_)) erase_if([](const T&) { return false; });
    }

    template <class Test>
    void erase_if(Test test) {
        items_.erase(items_.begin(), begin());
        gone_ = 0;
        std::erase_if(items_, test);
    }

private:
    std::vector<T> items_;
    ptrdiff_t gone_ = 0;
};

// T has a count `users`. Item 0 is never given out, and stays as it was made.
template <class T>
class Pool {
public:
    T& operator[](uint32_t id) { return items_[id]; }
    const T& operator[](uint32_t id) const { return items_[id]; }

    // With one user. It holds what it last held.
    uint32_t take() {
        if (free_.empty()) {
            free_.push_back(items_.size());
            items_.emplace_back();
        }
        const uint32_t id = free_.back();
        free_.pop_back();
        items_[id].users = 1;
        return id;
    }

    void release(uint32_t id) {
        if (id != 0 && --items_[id].users == 0) free_.push_back(id);
    }

    size_t in_use() const { return items_.size() - free_.size(); }

private:
    std::vector<T> items_{1};
    std::vector<uint32_t> free_;
};

// In a list that is sorted by `key`, which is its items' first field.
template <class T, class Key>
T& find_or_add(std::vector<T>& items, Key T::*key, Key wanted) {
    constexpr size_t few = 8;
    auto place = items.size() <= few ? items.begin() : std::ranges::lower_bound(items, wanted, {}, key);
    while (place != items.end() && (*place).*key < wanted) ++place;
    return place != items.end() && (*place).*key == wanted ? *place : *items.insert(place, {wanted});
}

}  // namespace parscope::analysis
