# Stores three labelled vectors, classifies a fourth, and deletes the collection. fruit.sh generates the stubs.
require "knn/v1/collection_service_services_pb"
require "knn/v1/point_service_services_pb"
require "knn/v1/query_service_services_pb"
include Knn::V1

collections, points, queries = [CollectionService, PointService, QueryService].map do |service|
  service::Stub.new(ARGV.fetch(0, "127.0.0.1:7560"), :this_channel_is_insecure, timeout: 30)
end

collections.create_collection(CreateCollectionRequest.new(collection: "fruit", spec: {vector: {dimensions: 2}}))
begin
  points.upsert_points(UpsertPointsRequest.new(collection: "fruit", points: [
    {vector: {values: [7, 7]}, label: "apple"},
    {vector: {values: [8, 7]}, label: "apple"},
    {vector: {values: [3, 18]}, label: "banana"}
  ]))
  puts queries.classify(ClassifyRequest.new(collection: "fruit", query: {vector: {values: [4, 16]}}, k: 1)).label
ensure
  collections.delete_collection(DeleteCollectionRequest.new(collection: "fruit"))
end
