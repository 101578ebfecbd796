shop:
  target: check
  outputs:
    check:
      type: spark
      method: thrift
      host: "{{ env_var('SLACKWATER_HOST') }}"
      port: "{{ env_var('SLACKWATER_PORT') | int }}"
      schema: shop
      threads: 4
