// The two columns of haversine, as the server and the clients find and check them.
#pragma once

#include <span>
#include <string_view>

namespace knn {

struct Coordinate {
  constexpr bool Takes(double degrees) const { return degrees >= lowest && degrees <= highest; }

  // In lower case. The first is what messages call it.
  std::span<const std::string_view> usual_names;
  double lowest;
  double highest;
};

inline constexpr std::string_view kLatitudeNames[] = {"latitude", "lat"};
inline constexpr std::string_view kLongitudeNames[] = {"longitude", "lon", "lng", "long"};
inline constexpr Coordinate kLatitude{.usual_names = kLatitudeNames, .lowest = -90, .highest = 90};
inline constexpr Coordinate kLongitude{.usual_names = kLongitudeNames, .lowest = -180, .highest = 360};

}  // namespace knn
