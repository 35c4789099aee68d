apiVersion: v2
name: rankcoord
description: rankcoord's coordinators, and an agent on each GPU node
version: 0.1.0
kubeVersion: ">=1.29.0-0"
