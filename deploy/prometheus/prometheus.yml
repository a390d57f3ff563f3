global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: credence
    dns_sd_configs: # one target for each worker
      - { names: [credence], type: A, port: 8480 }
