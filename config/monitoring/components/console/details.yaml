# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: v1
data:
  mapi-cloudscale-details.json: |
    {
      "uid": "mapi-cloudscale-details",
      "title": "Machine API / cloudscale.ch / Details",
      "tags": [
        "machine-api",
        "cloudscale"
      ],
      "schemaVersion": 14,
      "time": {
        "from": "now-6h",
        "to": "now"
      },
      "timezone": "browser",
      "refresh": "1m",
      "templating": {
        "list": []
      },
      "rows": [
        {
          "title": "Machines",
          "showTitle": true,
          "collapse": false,
          "panels": [
            {
              "id": 1,
              "type": "singlestat",
              "title": "Leader",
              "span": 2,
              "description": "Anything but 1 means that no provider is at work, or two are.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_leader))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 2,
              "type": "singlestat",
              "title": "Machines",
              "span": 2,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max(mapi_cloudscale_objects{kind=\"Machine\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 3,
              "type": "singlestat",
              "title": "Missing replicas",
              "span": 2,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 4,
              "type": "singlestat",
              "title": "Blocked Machines",
              "span": 2,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_blocked{reason!~\"queued|waiting\"}) or 0 * max(mapi_cloudscale_leader))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 5,
              "type": "singlestat",
              "title": "Orphaned servers",
              "span": 2,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_orphaned_resources{kind=~\"server|duplicate_server\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 6,
              "type": "singlestat",
              "title": "Deleting for over 6 h",
              "span": 2,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max(mapi_cloudscale:old_deletions:ratio))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "percentunit",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 7,
              "type": "table",
              "title": "What blocks Machines",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum by (machineset, reason) (mapi_cloudscale_blocked))\nor on () label_replace(0 * group(mapi_cloudscale_objects), \"machineset\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "reason",
                  "alias": "Reason",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Machines",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 8,
              "type": "table",
              "title": "Deletions under way",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(time() - min by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds))\nor on () label_replace(0 * group(mapi_cloudscale_objects), \"machine\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machine",
                  "alias": "Machine",
                  "type": "string"
                },
                {
                  "pattern": "blocked_by",
                  "alias": "Blocked by",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Deleting for",
                  "type": "number",
                  "unit": "s",
                  "decimals": 0
                }
              ]
            }
          ]
        },
        {
          "title": "Scaling",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 9,
              "type": "graph",
              "title": "Desired and ready replicas",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_desired_replicas)",
                  "legendFormat": "{{machineset}} desired",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_ready_replicas)",
                  "legendFormat": "{{machineset}} ready",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 10,
              "type": "graph",
              "title": "Machines by phase",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (phase) (label_replace(mapi_cloudscale_machines, \"phase\", \"none\", \"phase\", \"\"))",
                  "legendFormat": "{{phase}}",
                  "instant": false
                }
              ],
              "stack": true,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 11,
              "type": "graph",
              "title": "Servers made and removed in the last hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (machineset, direction) (mapi_cloudscale:scale_events:increase1h)",
                  "legendFormat": "{{machineset}} {{direction}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 12,
              "type": "graph",
              "title": "Why scaling failed in the last hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum by (source, reason) (mapi_cloudscale:scale_failures:increase1h))\nor on () label_replace(0 * group(mapi_cloudscale:scale_events:increase1h), \"reason\", \"none\", \"\", \"\")",
                  "legendFormat": "{{reason}} {{source}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 13,
              "type": "graph",
              "title": "Duration of each step, 90th percentile of the last hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "histogram_quantile(0.9, sum by (step, le) (rate(mapi_cloudscale_step_duration_seconds_bucket[1h])))",
                  "legendFormat": "{{step}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 14,
              "type": "graph",
              "title": "Longest wait in each step now",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(time() - min by (step) (mapi_cloudscale_oldest_step_timestamp_seconds))\nor on () label_replace(0 * group(mapi_cloudscale_objects), \"step\", \"none\", \"\", \"\")",
                  "legendFormat": "{{step}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Health checks and autoscaling",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 15,
              "type": "singlestat",
              "title": "Nodes covered by health checks",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(mapi_cloudscale_usage:nodes_covered:sum)\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 16,
              "type": "singlestat",
              "title": "Health checks short-circuited",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale:remediation_short_circuited:max))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 17,
              "type": "singlestat",
              "title": "Machines outside any set",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale:machines_outside_sets:sum))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 18,
              "type": "singlestat",
              "title": "Autoscaler unused",
              "span": 3,
              "description": "1 if a ClusterAutoscaler has nothing to scale, or has not scaled for a week.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(mapi_cloudscale:autoscaler_unused:bool)\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 19,
              "type": "graph",
              "title": "Remediations in the last hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (name) (mapi_cloudscale:remediations:increase1h)",
                  "legendFormat": "{{name}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 20,
              "type": "graph",
              "title": "Machines removed without a Node in the last hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (source, machineset) (mapi_cloudscale:silent_cleanups:increase1h)",
                  "legendFormat": "{{machineset}} ({{source}})",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Cloud API",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 21,
              "type": "graph",
              "title": "Requests a minute by outcome",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "60 * sum by (outcome) (rate(mapi_cloudscale_cloud_requests_total[5m]))",
                  "legendFormat": "{{outcome}}",
                  "instant": false
                }
              ],
              "stack": true,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 22,
              "type": "graph",
              "title": "Request duration, 90th percentile",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "histogram_quantile(0.9, sum by (route, le) (rate(mapi_cloudscale_cloud_request_duration_seconds_bucket[5m])))",
                  "legendFormat": "{{route}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 23,
              "type": "graph",
              "title": "Actuator calls a minute",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "60 * sum by (verb, outcome) (rate(mapi_cloudscale_operations_total[5m])) > 0",
                  "legendFormat": "{{verb}} {{outcome}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 24,
              "type": "graph",
              "title": "Token accepted",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "min by (secret, access) (mapi_cloudscale_token_healthy)",
                  "legendFormat": "{{secret}} {{access}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 25,
              "type": "graph",
              "title": "Age of the server list",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (secret) (mapi_cloudscale_inventory_age_seconds)",
                  "legendFormat": "{{secret}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 26,
              "type": "graph",
              "title": "Throttling",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum(rate(mapi_cloudscale_cloud_throttle_wait_seconds_total[5m]))",
                  "legendFormat": "requests waiting for the budget",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "sum(mapi_cloudscale_cloud_throttled)",
                  "legendFormat": "tokens paused",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Cloud inventory of this cluster",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 27,
              "type": "singlestat",
              "title": "vCPUs",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_cloud_vcpus{owner=\"cluster\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 28,
              "type": "singlestat",
              "title": "Memory",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_cloud_memory_bytes{owner=\"cluster\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "bytes",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 29,
              "type": "singlestat",
              "title": "Root disks",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_cloud_root_disk_bytes{owner=\"cluster\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "bytes",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 30,
              "type": "singlestat",
              "title": "GPUs",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(mapi_cloudscale_cloud_gpus{owner=\"cluster\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 31,
              "type": "graph",
              "title": "Servers by flavor",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (flavor) (mapi_cloudscale_cloud_servers{owner=\"cluster\"})",
                  "legendFormat": "{{flavor}}",
                  "instant": false
                }
              ],
              "stack": true,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 32,
              "type": "table",
              "title": "Servers by zone and state",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (zone, flavor, state) (mapi_cloudscale_cloud_servers{owner=\"cluster\"})",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "zone",
                  "alias": "Zone",
                  "type": "string"
                },
                {
                  "pattern": "flavor",
                  "alias": "Flavor",
                  "type": "string"
                },
                {
                  "pattern": "state",
                  "alias": "State",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Servers",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            }
          ]
        },
        {
          "title": "Other resources of the cloud project",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 33,
              "type": "table",
              "title": "Data volumes",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max by (zone, type, owner) (mapi_cloudscale_cloud_data_volume_bytes))\nor on () label_replace(0 * group(mapi_cloudscale_cloud_list_age_seconds{list=\"volumes\"}), \"zone\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "zone",
                  "alias": "Zone",
                  "type": "string"
                },
                {
                  "pattern": "type",
                  "alias": "Type",
                  "type": "string"
                },
                {
                  "pattern": "owner",
                  "alias": "Owner",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Size",
                  "type": "number",
                  "unit": "bytes",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 34,
              "type": "table",
              "title": "Pool members by health",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum by (pool_name, health) (max by (pool, pool_name, health) (mapi_cloudscale_cloud_pool_members)))\nor on () label_replace(0 * group(mapi_cloudscale_cloud_list_age_seconds{list=\"pools\"}), \"pool_name\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "pool_name",
                  "alias": "Pool name",
                  "type": "string"
                },
                {
                  "pattern": "health",
                  "alias": "Health",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Members",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 35,
              "type": "table",
              "title": "Free addresses by subnet",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "min by (cidr, range) (mapi_cloudscale_cloud_subnet_free_addresses)",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "cidr",
                  "alias": "CIDR",
                  "type": "string"
                },
                {
                  "pattern": "range",
                  "alias": "Range",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Free",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            }
          ]
        },
        {
          "title": "Ready to scale",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 36,
              "type": "graph",
              "title": "Preflight problems by MachineSet",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum by (machineset, check) (mapi_cloudscale_machineset_preflight_problems))\nor on () label_replace(0 * group(mapi_cloudscale_machineset_preflight_passed), \"machineset\", \"none\", \"\", \"\")",
                  "legendFormat": "{{machineset}} {{check}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 37,
              "type": "graph",
              "title": "Companion controllers healthy",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "min by (check) (mapi_cloudscale_companions_healthy)",
                  "legendFormat": "{{check}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Load balancer pools and data volumes",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 38,
              "type": "graph",
              "title": "Enabled members by pool",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (pool) (mapi_cloudscale_pool_members)",
                  "legendFormat": "{{pool}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 39,
              "type": "graph",
              "title": "Machines with pools",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (state) (mapi_cloudscale_pool_machines)",
                  "legendFormat": "{{state}}",
                  "instant": false
                }
              ],
              "stack": true,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 40,
              "type": "graph",
              "title": "Servers deleted with data volumes attached, per hour",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "round(sum by (reason) (increase(mapi_cloudscale_volume_waits_abandoned_total[1h])))",
                  "legendFormat": "{{reason}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Drift and rolling replacement",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 41,
              "type": "graph",
              "title": "Outdated Machines",
              "span": 4,
              "description": "Machines that need replacing to get what their template asks for.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_outdated_machines)",
                  "legendFormat": "{{machineset}}",
                  "instant": false
                }
              ],
              "stack": true,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 42,
              "type": "table",
              "title": "Fields that differ",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max by (machineset, field, from) (mapi_cloudscale_machineset_drifted_machines))\nor on () label_replace(0 * group(mapi_cloudscale_machineset_outdated_machines), \"machineset\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "field",
                  "alias": "Field",
                  "type": "string"
                },
                {
                  "pattern": "from",
                  "alias": "From",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Machines",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 43,
              "type": "table",
              "title": "Rolling replacements",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (machineset, state) (mapi_cloudscale_rollout_state)\n* on (machineset) group_left () max by (machineset) (mapi_cloudscale_machineset_outdated_machines)",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "state",
                  "alias": "State",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Outdated",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            }
          ]
        },
        {
          "title": "Work on running servers",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 44,
              "type": "table",
              "title": "Operations under way",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max by (machineset, kind, step) (mapi_cloudscale_server_operations_in_progress))\nor on () label_replace(0 * group(mapi_cloudscale_objects), \"machineset\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "kind",
                  "alias": "Kind",
                  "type": "string"
                },
                {
                  "pattern": "step",
                  "alias": "Step",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Machines",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 45,
              "type": "graph",
              "title": "Operations that ended, in the last hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "round(sum by (kind, result) (increase(mapi_cloudscale_server_operations_total[1h])))",
                  "legendFormat": "{{kind}} {{result}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Exporters on the hosts",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 46,
              "type": "graph",
              "title": "Hosts scraped",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (machineset) (up{job=\"machine-host-exporter\"})",
                  "legendFormat": "{{machineset}} up",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "max by (machineset) (mapi_cloudscale_host_exporter_targets)",
                  "legendFormat": "{{machineset}} listed",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 47,
              "type": "graph",
              "title": "Host CPU in use",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "instance:node_cpu_utilisation:rate1m and on (instance) up{job=\"machine-host-exporter\"}",
                  "legendFormat": "{{instance}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "percentunit",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 48,
              "type": "graph",
              "title": "Host memory in use",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes) and on (instance) up{job=\"machine-host-exporter\"}",
                  "legendFormat": "{{instance}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "percentunit",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 49,
              "type": "graph",
              "title": "Host filesystems in use",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(1 - node_filesystem_avail_bytes / node_filesystem_size_bytes) and on (instance) up{job=\"machine-host-exporter\"}",
                  "legendFormat": "{{instance}} {{mountpoint}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "percentunit",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 50,
              "type": "graph",
              "title": "Host network, bytes a second",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "instance:node_network_receive_bytes:rate:sum and on (instance) up{job=\"machine-host-exporter\"}",
                  "legendFormat": "{{instance}} in",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "instance:node_network_transmit_bytes:rate:sum and on (instance) up{job=\"machine-host-exporter\"}",
                  "legendFormat": "{{instance}} out",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "bytes",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
    console.openshift.io/dashboard: "true"
  name: mapi-cloudscale-details-dashboard
  namespace: openshift-config-managed
