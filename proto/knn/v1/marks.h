// The attributes by which the server marks what it made up. They are stored, filtered and exported like any other.
#pragma once

namespace knn::marks {

// On a point that Balance made: true, and the ids of the two points that it lies between.
inline constexpr const char* kSynthetic = "knn.synthetic";
inline constexpr const char* kFirstParent = "knn.first_parent";
inline constexpr const char* kSecondParent = "knn.second_parent";
// On a point whose label FillLabels predicted: the confidence. An update of the label takes it away.
inline constexpr const char* kPredicted = "knn.predicted";

}  // namespace knn::marks
