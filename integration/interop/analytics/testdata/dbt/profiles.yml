shop:
  target: test
  outputs:
    test:
      type: spark
      method: thrift
      host: 127.0.0.1
      port: "{{ env_var('PORT') | as_number }}"
      user: ada
      schema: dbt_shop
      poll_interval: 0
      server_side_parameters:
        tailgate.dialect: spark
        tailgate.stream.mode: snapshot
