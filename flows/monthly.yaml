# Splits a gzipped GBK export into a Parquet file for each month. Rows that can't be read go to a rejects file.
#   sohara run monthly.yaml
vars:
  zone: Asia/Shanghai

max_errors: 50%

steps:
  - id: export
    file: data/export.csv.gz
    encoding: gbk
    # Declared types are the same in every month's file.
    schema:
      - { name: 下单时间, type: timestamp, zone: "${zone}", nullable: false }
      - { name: 数量, type: int }
      - { name: 金额, type: decimal }
    errors_to: rejects

  # Timestamps are in UTC, so without the zone the first hours of a month would count to the one before.
  - map: { month: 'format_date(下单时间, "%Y-%m", ${zone})' }

  - { id: months, parquet: "out/orders/${month}.parquet", compression: zstd }
  - { id: rejects, file: out/rejected_orders.csv }

tests:
  - name: orders go to their local month, and the two bad rows to none
    input: data/export.csv.gz
    expect:
      months:
        - { 订单号: "0001", 下单时间: "2026-01-05T01:30:00Z", 城市: 北京, 数量: 2, 金额: 19.90, month: 2026-01 }
        - { 订单号: "0002", 下单时间: "2026-01-31T15:10:00Z", 城市: 上海, 数量: 1, 金额: 249.00, month: 2026-01 }
        - { 订单号: "0003", 下单时间: "2026-01-31T16:20:00Z", 城市: 广州, 数量: 3, 金额: 7.25, month: 2026-02 }
