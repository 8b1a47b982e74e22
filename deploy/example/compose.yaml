# Another project that calls the knnd of ../compose.yaml. Put your own program in place of `knn list`.
services:
  app:
    image: knn
    command: [knn, list]
    environment:
      KNN_SERVER: knnd:7560
      KNN_API_KEY: ${KNN_API_KEY:?set it to the key that the credentials service prints}
    networks: [default, knn_clients]

networks:
  knn_clients:
    external: true
