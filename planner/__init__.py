"""Install and upgrade software on Kubernetes, storage drivers first."""

__version__ = "0.2.0"
