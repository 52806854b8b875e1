global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: unabridged # one target covers every ingress, replica and node
    static_configs:
      - targets: ["unabridged:8000"]
