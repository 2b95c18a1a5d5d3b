// Values that each have a `begin`, in the order of those addresses. It is a treap whose priorities are their hashes.
#pragma once

#include <cstdint>
#include <optional>

#include "record/channel/hash.hpp"
#include "record/runtime/memory.hpp"

namespace parscope::runtime {

// There is no destructor, so that a global one stays usable while the process exits.
template <class Value>
class RangeTree {
public:
    struct Around {
        Value* before = nullptr;  // the last that begins at the address or before it
        Value* after = nullptr;
    };

    Around around(uintptr_t address) const {
        Around found;
        for (Node* node = root_; node != nullptr;) {
            const bool is_after = node->value.begin > address;
            (is_after ? found.after : found.before) = &node->value;
            node = is_after ? node->left : node->right;
        }
        return found;
    }

    // No other may have its `begin`. False without memory.
    bool insert(const Value& value) {
        Node* const added = spare_ != nullptr ? spare_ : make<Node>();
        if (added == nullptr) return false;
        spare_ = added->left;
        added->value = value;
        added->priority = channel::mix(0, value.begin);
        Node** link = &root_;
        while (*link != nullptr && (*link)->priority > added->priority) link = (*link)->towards(value.begin);
        Node* rest = *link;
        *link = added;
        Node** lower = &added->left;
        Node** higher = &added->right;
        while (rest != nullptr) {
            Node**& side = rest->value.begin < value.begin ? lower : higher;
            *side = rest;
            side = rest->towards(value.begin);
            rest = *side;
        }
        *lower = *higher = nullptr;
        return true;
    }

    std::optional<Value> remove(uintptr_t begin) {
        Node** link = &root_;
        while (*link != nullptr && (*link)->value.begin != begin) link = (*link)->towards(begin);
        Node* const removed = *link;
        if (removed == nullptr) return std::nullopt;
        Node* lower = removed->left;
        Node* higher = removed->right;
        while (lower != nullptr && higher != nullptr) {
            Node*& top = lower->priority > higher->priority ? lower : higher;
            *link = top;
            link = top->towards(begin);
            top = *link;
        }
        *link = lower != nullptr ? lower : higher;
        removed->left = spare_;
        spare_ = removed;
        return removed->value;
    }

private:
    struct Node {
        Value value;
        uint64_t priority;
        Node* left;
        Node* right;

        Node** towards(uintptr_t address) { return address < value.begin ? &left : &right; }
    };

    Node* root_ = nullptr;
    Node* spare_ = nullptr;  // linked through `left`
};

}  // namespace parscope::runtime
