apiVersion: v2
name: springbok
description: One Springbok run, with its learners and actors
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
